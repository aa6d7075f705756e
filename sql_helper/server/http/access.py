"""Who may call: the single token, and the Host and Origin values to accept."""

import hashlib
import hmac
import re
from dataclasses import dataclass
from urllib.parse import parse_qsl, unquote

from sql_helper.errors import Code, Error
from sql_helper.server.http.address import Address
from sql_helper.server.http.signin import urls
from sql_helper.settings import Settings, variable

_SHORTEST_TOKEN = 16
_MAKE_A_TOKEN = f"Make one, and give it to each client too: export {variable('http_token')}=$(openssl rand -hex 32)"
_TOKEN_KEY = re.compile(r"token|bearer|authorization|secret|api.?key|^auth$|^key$", re.IGNORECASE)
_SITE = re.compile(
    r"(?:(?P<scheme>[a-z][a-z0-9+.-]*)://)?(?:\[(?P<v6>[0-9a-f:.]+)\]|(?P<name>[a-z0-9_.-]+))(?::(?P<port>[0-9]{1,5}|\*))?"
)
_USUAL_PORTS = {"http": "80", "https": "443"}


@dataclass(frozen=True)
class _Site:
    """A Host, an Origin or an entry that lists one. A part that was left out is empty."""

    scheme: str
    name: str
    port: str

    @property
    def is_loopback(self) -> bool:
        return Address(self.name, 0).is_loopback

    def covers_host(self, host: "_Site") -> bool:
        # A Host header does not say whether its proxy spoke TLS, so no port may mean either usual one.
        ports = [host.port] if host.port else _USUAL_PORTS.values()
        return self.name == host.name and self.port in ("", "*", *ports)

    def covers_origin(self, origin: "_Site") -> bool:
        usual_schemes = ["https", "http"] if self.is_loopback else ["https"]
        schemes = [self.scheme] if self.scheme else usual_schemes
        usual_port = _USUAL_PORTS.get(origin.scheme, "")
        covers_port = (self.port or usual_port) in ("*", origin.port or usual_port)
        return origin.scheme in schemes and self.name == origin.name and covers_port


class Access:
    def __init__(self, settings: Settings) -> None:
        urls.check(settings)
        is_sign_in_alone = settings.oauth_issuer and not settings.http_token
        self._digest = None if is_sign_in_alone else _digest(_token(settings))
        self._hosts = [_entry(text, "http_hosts", "db.example.com") for text in settings.http_hosts]
        self._hosts += [_entry(url, "oauth_audience", "https://mcp.example.com") for url in settings.oauth_audience[:1]]
        self._origins = [_entry(text, "http_origins", "https://app.example.com") for text in settings.http_origins]

    def accepts_host(self, header: str) -> bool:
        host = _site(header)
        if not host or host.scheme:
            return False
        return host.is_loopback or any(entry.covers_host(host) for entry in self._hosts)

    def lists_origin(self, header: str) -> bool:
        origin = _site(header)
        return origin is not None and any(entry.covers_origin(origin) for entry in self._origins)

    def is_the_single_token(self, token: str) -> bool:
        # Digests, so that the time taken does not tell the token's length either.
        return self._digest is not None and hmac.compare_digest(_digest(token), self._digest)


def bearer_token(header: str) -> str:
    """Empty if there is none."""
    scheme, _, token = header.partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def holds_token(query: str, token: str) -> bool:
    return token in query or token in unquote(query) or names_a_token(query)


def names_a_token(query: str) -> bool:
    return any(_TOKEN_KEY.search(key) for key, _ in parse_qsl(query))


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()


def _token(settings: Settings) -> str:
    token = settings.http_token.get_secret_value() if settings.http_token else ""
    if not token:
        fault = "is not set, and HTTP is never served without a token or sign-in"
    elif len(token) < _SHORTEST_TOKEN:
        fault = f"is shorter than {_SHORTEST_TOKEN} characters"
    elif not re.fullmatch(r"[!-~]+", token):
        fault = "has a space, or a character that a header cannot carry"
    else:
        return token
    raise Error(Code.INVALID_SETTING, f"{variable('http_token')} {fault}", next_step=_MAKE_A_TOKEN)


def _site(text: str) -> _Site | None:
    found = _SITE.fullmatch(text.lower())
    if not found:
        return None
    return _Site(found["scheme"] or "", found["v6"] or found["name"].removesuffix("."), found["port"] or "")


def _entry(text: str, field: str, example: str) -> _Site:
    """People paste whole URLs, and leave the brackets off IPv6 addresses."""
    scheme, slashes, rest = text.partition("://") if "://" in text else ("", "", text)
    authority = rest.partition("/")[0]
    if authority.count(":") > 1 and not authority.startswith("["):
        authority = f"[{authority}]"
    site = _site(scheme + slashes + authority)
    if site:
        return site
    shown = "an entry with a login" if "@" in text else repr(text)
    advice = f"List each in full and in ASCII, like {example} or {example}:8443. Only a port can be *."
    raise Error(Code.INVALID_SETTING, f"{variable(field)}: cannot use {shown}", next_step=advice)
