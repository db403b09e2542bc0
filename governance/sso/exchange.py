"""The conversation with the provider, from the redirect to a person's verified claims."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client import MismatchingStateError
from authlib.integrations.django_client import OAuth
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from joserfc.errors import JoseError
from requests import RequestException

from governance.absolute_urls import absolute_url
from governance.errors import Forbidden
from governance.sso.provider import Provider
from governance.text import printable

TIMEOUT = 10  # Seconds.
SETTING_AT_FAULT = {
    "invalid_client": "OPENMEMO_OIDC_CLIENT_ID and OPENMEMO_OIDC_CLIENT_SECRET",
    "unauthorized_client": "OPENMEMO_OIDC_CLIENT_ID and OPENMEMO_OIDC_CLIENT_SECRET",
    "invalid_scope": "OPENMEMO_OIDC_SCOPES",
}


def redirect_to(provider: Provider, request: HttpRequest) -> HttpResponse:
    """Raises Forbidden, naming the setting, if the provider cannot be used."""
    with _explained():
        return _client_of(provider).authorize_redirect(request, absolute_url(request, reverse("sso_return")))


def claims_from(provider: Provider, request: HttpRequest) -> dict[str, Any]:
    """Return what the provider says of whoever has come back from it. Raises Forbidden."""
    with _explained():
        client = _client_of(provider)
        token = client.authorize_access_token(request)
        if not (claims := token.get("userinfo")) or "id_token" not in token:
            raise Forbidden("The provider sent no ID token. Check that OPENMEMO_OIDC_ISSUER is for OpenID Connect.")
        wanted = {"email", *([provider.groups_claim.partition(".")[0]] if provider.groups else [])}
        lacks_some = wanted - claims.keys() and client.load_server_metadata().get("userinfo_endpoint")
        return {**(client.userinfo(token=token) if lacks_some else {}), **claims}


def check(provider: Provider) -> str:
    """Return why the provider cannot be used, as far as that shows before anyone signs in."""
    try:
        with _explained():
            _client_of(provider)
    except Forbidden as refusal:
        return refusal.message
    return ""


def _client_of(provider: Provider) -> Any:
    client: Any = OAuth().register(
        "provider",
        client_id=provider.client_id,
        client_secret=provider.client_secret,
        server_metadata_url=f"{provider.issuer.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={"scope": provider.scopes, "code_challenge_method": "S256", "default_timeout": TIMEOUT},
    )
    if (issuer := str(client.load_server_metadata().get("issuer"))).rstrip("/") != provider.issuer.rstrip("/"):
        raise Forbidden(f"The provider calls itself {printable(issuer)}, and OPENMEMO_OIDC_ISSUER must be just that.")
    return client


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except MismatchingStateError:
        raise Forbidden("This sign-in is too old, or began in another browser. Try again.") from None
    except (AuthlibBaseError, JoseError) as error:
        # Only its code: anyone can put a description into the address.
        code = str(error.error) if re.fullmatch(r"[a-z_]{1,40}", error.error or "") else "an error"
        hint = f" An admin should check {SETTING_AT_FAULT[code]}." if code in SETTING_AT_FAULT else ""
        raise Forbidden(f"Signing in at the provider failed with {code}.{hint}") from error
    except (RequestException, ValueError, TypeError, RuntimeError) as error:  # The last three, for a strange answer.
        raise Forbidden(
            "The provider could not be reached, or did not answer as one does. An admin should check "
            f"OPENMEMO_OIDC_ISSUER. ({type(error).__name__})"
        ) from error
