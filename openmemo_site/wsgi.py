import os
from collections.abc import Iterator
from contextlib import closing
from wsgiref.types import StartResponse, WSGIEnvironment

from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "openmemo_site.settings")
django_application = get_wsgi_application()

from openmemo_site.admission import admitted  # noqa: E402  It needs Django to be set up.


def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterator[bytes]:
    with admitted(environ), closing(django_application(environ, start_response)) as response:
        yield from response
