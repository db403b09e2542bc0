"""The key that makes `Memory()` and the command work on the server's own machine."""

from governance import keys
from governance.actors import Actor
from governance.models import Key
from openmemo import credentials, files


def save_local_key(url: str) -> str | None:
    """Save this machine's key. Returns a warning if it was revoked: somebody meant that, so it is not replaced."""
    path = files.client_folder() / credentials.LOCAL
    saved = credentials.load(path)
    if saved and (key := Key.objects.filter(digest=keys.digest(saved.key)).first()):
        secret = saved.key
    else:
        # Whoever can read its file could make any key, so the right over end users gives nothing away.
        key, secret = keys.create_key(actor=Actor.operator(), label="The server's machine", manages_end_users=True)
    credentials.Credentials(url, secret).save(path)
    return None if key.state == "active" else f"This machine's key is {key.state}. For a new one, delete {path}."
