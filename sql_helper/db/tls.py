"""TLS as libpq does it: the same files, the same modes, and the same match of a certificate to its host.

asyncpg's own handling differs on each, and cannot check a name other than the one that it connects to.
"""

import logging
import os
import ssl
import sys
from collections.abc import Mapping
from ipaddress import IPv4Address, IPv6Address, ip_address
from itertools import chain
from pathlib import Path
from typing import Any

from sql_helper.dsn import Host, files
from sql_helper.errors import Code, Error

log = logging.getLogger(__name__)

_MACOS_ROOTS = Path("/etc/ssl/cert.pem")


def attempts(options: Mapping[str, str], host: Host) -> list[ssl.SSLContext | None]:
    """The ways to try, in order. None is a connection in clear. It reads files, so call it in a thread."""
    mode = options.get("sslmode", "prefer")
    if host.is_socket and options.get("channel_binding") == "require":
        raise _failed("channel_binding=require needs TLS, which a socket does not have", "Connect to a host's name.")
    if mode == "disable" or host.is_socket:
        return [None]
    context = _context(options, mode, host.name)
    if mode == "allow":
        return [None, context]
    return [context, None] if mode == "prefer" else [context]


class _Handshake(ssl.SSLObject):
    def do_handshake(self) -> None:
        """Ends before anything is sent, so a server with the wrong certificate never sees a password."""
        super().do_handshake()
        assert isinstance(self.context, _Context)
        address = self.context.address_to_match
        if address and not _is_for_address(self.getpeercert() or {}, address):
            failure = ssl.SSLCertVerificationError()
            failure.verify_message = f"IP address mismatch, certificate is not valid for '{address}'."
            raise failure


class _Context(ssl.SSLContext):
    """For one host, whatever address or tunnel it is reached by."""

    sslobject_class = _Handshake
    host_name: str
    address_to_match: IPv4Address | IPv6Address | None = None

    def wrap_bio(self, incoming: ssl.MemoryBIO, outgoing: ssl.MemoryBIO, *_: Any, **__: Any) -> ssl.SSLObject:
        return super().wrap_bio(incoming, outgoing, server_hostname=self.host_name)


def _context(options: Mapping[str, str], mode: str, host_name: str) -> ssl.SSLContext:
    context = _Context(ssl.PROTOCOL_TLS_CLIENT)
    context.host_name = host_name
    context.set_alpn_protocols(["postgresql"])
    if mode == "verify-full":
        context.address_to_match = _as_address(host_name)
    context.check_hostname = mode == "verify-full" and not context.address_to_match
    # Where a failure would only lead to a connection in clear, an unverified one is the better of the two.
    if mode in ("allow", "prefer") or not _load_roots(context, options, mode):
        context.verify_mode = ssl.CERT_NONE
    _load_client_certificate(context, options)
    for bound in "min", "max":
        version = options.get(f"ssl_{bound}_protocol_version")
        if version:
            setattr(context, f"{bound}imum_version", ssl.TLSVersion[version.replace(".", "_")])
    return context


def _load_roots(context: ssl.SSLContext, options: Mapping[str, str], mode: str) -> bool:
    """Tells whether there are any. With them, even sslmode=require checks the server's certificate."""
    roots = _file(options, "sslrootcert", "root.crt")
    if options.get("sslrootcert") == "system":
        _load_system_roots(context)
    elif roots.exists():
        context.load_verify_locations(roots)
    elif mode == "require":
        if "sslrootcert" in options:
            log.warning("sslrootcert %s does not exist, so the server's certificate is not checked", roots)
        return False
    else:
        advice = "Set sslrootcert to the file of the server's CA, or to `system` for a public one."
        raise _failed(f"the root certificate file {roots} does not exist", advice)
    revoked = _file(options, "sslcrl", "root.crl")
    if revoked.exists():
        context.load_verify_locations(revoked)
        context.verify_flags |= ssl.VERIFY_CRL_CHECK_CHAIN
    return True


def _load_system_roots(context: ssl.SSLContext) -> None:
    context.load_default_certs()
    # The Python of python.org knows no roots on macOS until a script of its own has been run.
    if sys.platform == "darwin" and "SSL_CERT_FILE" not in os.environ and _MACOS_ROOTS.exists():
        context.load_verify_locations(_MACOS_ROOTS)


def _load_client_certificate(context: ssl.SSLContext, options: Mapping[str, str]) -> None:
    certificate = _file(options, "sslcert", "postgresql.crt")
    if not certificate.exists():
        return  # the server will say so if it wants one
    key = _file(options, "sslkey", "postgresql.key")
    if "sslkey" in options and not key.exists():
        raise _failed(f"the private key {key} does not exist", "Set sslkey to the key that goes with sslcert.")
    # Without a password, even an empty one, OpenSSL would ask for it on the terminal.
    context.load_cert_chain(certificate, key if key.exists() else None, options.get("sslpassword", ""))


def _file(options: Mapping[str, str], option: str, default: str) -> Path:
    return Path(options[option]).expanduser() if option in options else files.tls_file(default)


def _is_for_address(certificate: Mapping[str, Any], address: IPv4Address | IPv6Address) -> bool:
    """OpenSSL would look only at the certificate's addresses. libpq also takes one that is written as a name."""
    alternatives = certificate.get("subjectAltName", ())
    names = [name for kind, name in alternatives if kind in ("IP Address", "DNS")]
    if not any(kind == "IP Address" for kind, _ in alternatives):
        subject = chain.from_iterable(certificate.get("subject", ()))
        common_names = [name for kind, name in subject if kind == "commonName"]
        names += common_names[:1]
    return address in map(_as_address, names)


def _as_address(name: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(name)
    except ValueError:
        return None


def _failed(message: str, advice: str) -> Error:
    return Error(Code.CONNECTION_FAILED, message, next_step=advice)
