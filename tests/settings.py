"""The product's own settings, in a home of their own, so that no test can reach real data."""

from tests.isolation import isolate

isolate()

from openmemo_site.settings import *  # noqa: E402, F403

ALLOWED_HOSTS += ["testserver"]  # noqa: F405
PASSWORD_HASHERS = ["tests.hashers.QuickHasher"]
WHITENOISE_AUTOREFRESH = True  # Or each new test client would index every static file.
