"""An OAuth provider on loopback, as far as a resource server sees one: metadata, keys, and tokens made to order."""

import asyncio
import json
import secrets
import time
from contextlib import asynccontextmanager, suppress

import jwt
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

AUDIENCE = "https://mcp.example.com/mcp"
OPENID = "/.well-known/openid-configuration"


class Key:
    def __init__(self, algorithm="ES256", bits=2048):
        self.id, self.algorithm = secrets.token_hex(4), algorithm
        if algorithm == "ES256":
            self.private = ec.generate_private_key(ec.SECP256R1())
        elif algorithm == "EdDSA":
            self.private = ed25519.Ed25519PrivateKey.generate()
        else:
            self.private = rsa.generate_private_key(65537, bits)
        public = jwt.get_algorithm_by_name(algorithm).to_jwk(self.private.public_key(), as_dict=True)
        self.listed = public | {"kid": self.id}


class Issuer:
    def __init__(self):
        self.site = self.url = ""
        self.keys = [Key()]
        self.metadata_path = OPENID
        self.metadata = {}
        """Laid over the usual."""
        self.key_fetches = 0
        self.is_down = False
        self.answering = asyncio.Event()
        """Clear it, and requests hang."""
        self.answering.set()
        self.hanging = 0

    def token(self, sub="alice", key=None, header=None, **claims):
        """A claim or a field of the header that is None is left out."""
        key = key or self.keys[0]
        usual = {"iss": self.url, "aud": AUDIENCE, "sub": sub, "exp": int(time.time()) + 600, "groups": ["staff"]}
        payload = json.dumps(_without_nones(usual | claims)).encode()
        fields = _without_nones({"kid": key.id} | (header or {}))
        return jwt.PyJWS().encode(payload, key.private, key.algorithm, fields)

    def bearer(self, sub="alice", **claims):
        return {"Authorization": f"Bearer {self.token(sub, **claims)}"}

    async def answer(self, reader, writer):
        with suppress(OSError, asyncio.IncompleteReadError):
            path = (await reader.readuntil(b"\r\n\r\n")).split()[1].decode()
            self.hanging += 1
            await self.answering.wait()
            self.hanging -= 1
            status, document = self._page(path)
            body = json.dumps(document).encode()
            writer.write(
                b"HTTP/1.1 %d -\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s" % (status, len(body), body)
            )
            await writer.drain()
        writer.close()

    def _page(self, path):
        if self.is_down:
            return 503, {}
        if path == "/keys":
            self.key_fetches += 1
            return 200, {"keys": [key.listed for key in self.keys]}
        if path != self.metadata_path:
            return 404, {}
        usual = {"issuer": self.url, "jwks_uri": f"{self.site}/keys", "code_challenge_methods_supported": ["S256"]}
        usual |= {f"{name}_endpoint": f"{self.site}/{name}" for name in ("authorization", "token", "registration")}
        return 200, _without_nones(usual | self.metadata)


@asynccontextmanager
async def issuing(tls=None):
    issuer = Issuer()
    listener = await asyncio.start_server(issuer.answer, "127.0.0.1", 0, ssl=tls)
    issuer.site = issuer.url = f"{'https' if tls else 'http'}://127.0.0.1:{listener.sockets[0].getsockname()[1]}"
    try:
        yield issuer
    finally:
        issuer.answering.set()
        listener.close()


def _without_nones(fields):
    return {name: value for name, value in fields.items() if value is not None}
