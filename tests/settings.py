"""The product's own settings, in a home of their own, so that no test can reach real data."""

from openmemo_site.launcher.child import collect_less_often
from tests.isolation import isolate

isolate()
collect_less_often()

from openmemo_site.settings import *  # noqa: E402, F403

ALLOWED_HOSTS += ["testserver"]  # noqa: F405
PASSWORD_HASHERS = ["tests.hashers.QuickHasher"]
WHITENOISE_AUTOREFRESH = True  # Or each new test client would index every static file.
