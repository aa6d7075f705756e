"""The URLs that sign-in is set up with."""

from urllib.parse import SplitResult, urlsplit

from pydantic import AnyHttpUrl

from sql_helper.server.http.address import Address
from sql_helper.settings import Settings, variable
from sql_helper.settings_file import invalid_setting

_AUDIENCE_ADVICE = "Give the URL by which hosts reach this server, such as https://mcp.example.com/mcp."


def check(settings: Settings) -> None:
    """Raises unless sign-in is either set up or left out altogether. No value is shown, as one may hold a login."""
    issuer, audience = variable("oauth_issuer"), variable("oauth_audience")
    if not settings.oauth_issuer:
        if settings.oauth_audience:
            raise invalid_setting(f"{audience} is set, but {issuer} is not", "Set both for sign-in, or neither.")
        return
    if not _is_plain(settings.oauth_issuer):
        advice = "Give the provider's issuer, such as https://id.example.com/realms/team, with no login or query."
        raise invalid_setting(f"{issuer} is not an issuer's URL", advice)
    if "/.well-known/" in settings.oauth_issuer:
        raise invalid_setting(f"{issuer} is the address of a document", "Give the value of `issuer` in that document.")
    if not is_protected(settings.oauth_issuer):
        advice = "Over plain HTTP, anyone on the way could hand this server their own keys."
        raise invalid_setting(f"{issuer} must start with https://, except on loopback", advice)
    if not settings.oauth_audience:
        raise invalid_setting(f"{audience} is not set, so a token for any other service would do", _AUDIENCE_ADVICE)
    if not _is_plain(settings.oauth_audience[0]):
        raise invalid_setting(f"{audience} must start with this server's URL, with no login or query", _AUDIENCE_ADVICE)


def is_protected(url: str) -> bool:
    """Whether nobody on the network can read or change what travels there."""
    parts = _parts(url)
    return parts is not None and (parts.scheme == "https" or is_loopback(url))


def is_loopback(url: str) -> bool:
    parts = _parts(url)
    return parts is not None and Address(parts.hostname or "", 0).is_loopback


def _is_plain(url: str) -> bool:
    parts = _parts(url)
    has_extras = any(mark in url for mark in '?#"\\ ')
    return parts is not None and "@" not in parts.netloc and not has_extras and url.isascii() and url.isprintable()


def _parts(url: str) -> SplitResult | None:
    try:
        AnyHttpUrl(url)  # which the metadata is made with, and which is stricter about a host's name
        parts = urlsplit(url)
        is_usable = parts.hostname and parts.port != 0
    except ValueError:
        return None
    return parts if is_usable else None
