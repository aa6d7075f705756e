"""The answer to a request that goes no further."""

import logging
from collections.abc import Mapping

from starlette.responses import PlainTextResponse, Response

log = logging.getLogger(__name__)


def refusal(status: int, why: str, headers: Mapping[str, str] | None = None) -> Response:
    """`why` is logged, so it must hold nothing from the request."""
    log.info("http status=%d %s", status, why)
    return PlainTextResponse(why + "\n", status, headers)
