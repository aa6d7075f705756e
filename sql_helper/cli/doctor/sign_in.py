"""Checks sign-in: its settings, and whether the provider offers what this server and the hosts need."""

from collections.abc import Iterator

from sql_helper.cli.doctor.diagnostic import Diagnostic, fail, from_error, ok, warn
from sql_helper.errors import Error
from sql_helper.server.http.signin import urls
from sql_helper.server.http.signin.provider import Provider, fetch_provider
from sql_helper.server.http.signin.rights import doubts
from sql_helper.settings import Config, variable
from sql_helper.text.wording import count

_TOPIC = "sign-in"


async def check(config: Config) -> list[Diagnostic]:
    try:
        urls.check(config.settings)
    except Error as error:
        return [from_error(_TOPIC, error, "Correct it.")]
    findings = [warn(_TOPIC, doubt, fix) for doubt, fix in doubts(config)]
    if not urls.is_protected(config.settings.oauth_audience[0]):
        fix = f"Put a TLS proxy in front, and give its https:// URL in {variable('oauth_audience')}."
        findings.append(warn(_TOPIC, "hosts would send their tokens across the network in clear", fix))
    try:
        provider = await fetch_provider(config.settings.oauth_issuer)
    except Error as error:
        return [*findings, from_error("provider", error, "Check the provider.")]
    return [*findings, _keys(provider), *_for_hosts(provider)]


def _keys(provider: Provider) -> Diagnostic:
    if not provider.keys:
        fix = "Have it sign access tokens with an RSA, EC or Ed25519 key."
        return fail("provider", f"{provider.issuer} lists no public key for signing", fix)
    keys = count(len({key.key_id for key in provider.keys}), "signing key")
    return ok("provider", f"{provider.issuer} answers, with {keys}. Its tokens' audience and claims were not checked")


def _for_hosts(provider: Provider) -> Iterator[Diagnostic]:
    metadata = provider.metadata
    missing = [name for name in ("authorization_endpoint", "token_endpoint") if not metadata.get(name)]
    if missing:
        yield warn("provider", f"it names no {' or '.join(missing)}, so no host can sign in", "Check the issuer's URL.")
    if "S256" not in str(metadata.get("code_challenge_methods_supported")):
        yield warn("provider", "it does not announce PKCE with S256, and some hosts then refuse it", "Turn PKCE on.")
    if not metadata.get("registration_endpoint") and not metadata.get("client_id_metadata_document_supported"):
        fix = "Register a client there for each host, and give the host its id."
        yield warn("provider", "hosts cannot register themselves with it", fix)
