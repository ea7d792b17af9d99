"""Who may call: the key, and without one, what keeps other sites' pages off a private server."""

import hashlib
import hmac
import ipaddress
from dataclasses import dataclass, field

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException

from manyways.errors import InputError

_SCHEMES = ("deepl-auth-key", "bearer")


@dataclass(frozen=True)
class Access:
    key: str | None = field(default=None, repr=False)
    on_loopback: bool = True
    origins: tuple[str, ...] = ()
    hosts: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        key = self.key
        if key is not None and not (key and all("!" <= character <= "~" for character in key)):
            raise InputError(
                "The API key must fit in an HTTP header: "
                "use one or more ASCII letters, digits and punctuation marks, without spaces."
            )

    def check_key(self, headers: Headers, parameter: object = None, if_missing: int = 403) -> None:
        """Take the key from the Authorization header, or else from a request's `parameter`."""
        if self.key is None:
            return
        scheme, _, credentials = headers.get("authorization", "").partition(" ")
        offered = credentials if scheme.lower() in _SCHEMES else parameter
        if not offered:
            raise HTTPException(if_missing, "This server needs an API key.")
        # Digests are of one length, so the time taken does not tell the key's either.
        if not hmac.compare_digest(_digest(str(offered).strip()), _digest(self.key)):
            raise HTTPException(403, "The API key is wrong.")

    def check_site(self, headers: Headers) -> None:
        """Any page that the user opens can reach loopback, directly or by rebinding its name."""
        if self.key is None:
            self._check_site(headers)

    def check_keyless(self, headers: Headers, is_open: bool) -> None:
        """Let in a client that cannot send a key, if there is none or the user has said so."""
        if self.key is not None and not is_open:
            raise HTTPException(
                403,
                "OPUS-CAT's plug-ins cannot send this server's key. "
                "To let anyone who reaches the server translate: --set open_opus_cat=true.",
            )
        self._check_site(headers)

    def _check_site(self, headers: Headers) -> None:
        host, origin = headers.get("host", "").lower(), headers.get("origin", "").lower()
        if self.on_loopback and not self._is_own_name(host):
            raise HTTPException(
                403, "This server answers only to localhost. Give it a key, or --set hosts=NAME."
            )
        is_web_page = origin.startswith(("http://", "https://", "null"))  # not an app or extension
        is_own = (
            origin.partition("://")[2] == host or headers.get("sec-fetch-site") == "same-origin"
        )
        if is_web_page and not is_own and {origin, "*"}.isdisjoint(self.origins):
            raise HTTPException(
                403, "Pages of other sites may not call this server. Allow one: --set origins=URL."
            )

    def _is_own_name(self, host: str) -> bool:
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        if name in ("", "localhost", *self.hosts) or name.endswith(".localhost"):
            return True
        try:
            ipaddress.ip_address(name)  # only a name can be rebound
        except ValueError:
            return False
        return True


def _digest(key: str) -> bytes:
    return hashlib.sha256(key.encode()).digest()
