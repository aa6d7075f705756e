"""Bounds the sessions of Streamable HTTP. Clients seldom end theirs, so an idle one gives way to a new one."""

from dataclasses import dataclass
from typing import Any

from mcp.server.streamable_http import MCP_SESSION_ID_HEADER
from mcp.shared.inbound import MCP_PROTOCOL_VERSION_HEADER
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sql_helper.account import person_of
from sql_helper.server.context import account_in
from sql_helper.server.http.dropped import while_connected
from sql_helper.server.http.refusal import refusal

TOO_MANY = "Too many open sessions."


@dataclass(frozen=True)
class SessionLimits:
    most: int = 1000
    """On each of the two transports that have sessions."""
    most_for_a_person: int = 250
    idle_seconds: float = 30 * 60


@dataclass(eq=False)
class _Session:
    person: str | None
    user: Any
    """As the SDK knows its owner."""
    id: str | None = None
    open_requests: int = 0


class StreamableSessions:
    """Stands before the SDK's manager, which can only refuse a new session.

    One that the SDK has timed out stays listed here. That does no harm, as it is the first to give way.
    """

    def __init__(self, manager: ASGIApp, limits: SessionLimits) -> None:
        self._manager = manager
        self._limits = limits
        self._sessions: dict[str, _Session] = {}
        """Least recently used first."""
        self._opening: set[_Session] = set()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        version = headers.get(MCP_PROTOCOL_VERSION_HEADER)
        if version is not None and version not in HANDSHAKE_PROTOCOL_VERSIONS:
            return await self._manager(scope, receive, send)
        person = person_of(account_in(scope))
        session_id = headers.get(MCP_SESSION_ID_HEADER)
        if session_id is None:
            return await self._open(_Session(person, scope.get("user")), scope, receive, send)
        session = self._sessions.get(session_id)
        if not session or session.person != person:
            return await self._manager(scope, receive, send)  # which answers 404
        return await self._serve(session, scope, receive, send)

    async def _open(self, session: _Session, scope: Scope, receive: Receive, send: Send) -> None:
        rivals = self._rivals(session.person)
        idle = next((rival for rival in rivals if rival.id and not rival.open_requests), None)
        if rivals and not idle:
            return await refusal(503, TOO_MANY)(scope, receive, send)
        self._opening.add(session)
        try:
            if idle:
                await self._end(idle)
            await self._serve(session, scope, receive, send)
        finally:
            self._opening.discard(session)

    def _rivals(self, person: str | None) -> list[_Session]:
        """Those of which one must go before this person can have another. None, while there is room."""
        everyones = [*self._sessions.values(), *self._opening]
        if person is not None:
            own = [session for session in everyones if session.person == person]
            if len(own) >= self._limits.most_for_a_person:
                return own
        return everyones if len(everyones) >= self._limits.most else []

    async def _serve(self, session: _Session, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_and_note(message: Message) -> None:
            if message["type"] == "http.response.start" and message["status"] < 400:
                self._note_success(session, scope["method"], message)
            await send(message)

        session.open_requests += 1
        try:
            await while_connected(self._manager, scope, receive, send_and_note)
        finally:
            session.open_requests -= 1
            if session.id in self._sessions:
                self._sessions[session.id] = self._sessions.pop(session.id)

    def _note_success(self, session: _Session, method: str, response: Message) -> None:
        if session.id is None:
            session.id = Headers(raw=response["headers"])[MCP_SESSION_ID_HEADER]
            self._sessions[session.id] = session
            self._opening.discard(session)
        elif method == "DELETE":
            self._sessions.pop(session.id, None)

    async def _end(self, session: _Session) -> None:
        """With the request that its client should have sent, which is the SDK's one public way."""
        assert session.id
        del self._sessions[session.id]
        headers = [(MCP_SESSION_ID_HEADER.encode(), session.id.encode())]
        scope = {"type": "http", "method": "DELETE", "headers": headers, "user": session.user}
        await self._manager(scope, _no_body, _ignore)


async def _no_body() -> Message:
    return {"type": "http.request"}


async def _ignore(_: Message) -> None:
    pass
