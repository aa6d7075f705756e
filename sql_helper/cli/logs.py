"""Where log lines go. Never to stdout, and never from the event loop: a host may not read our stderr."""

import logging
import queue
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from logging.handlers import QueueHandler, QueueListener

from sql_helper.errors import Code, Error
from sql_helper.settings import Settings, variable


class _DroppingHandler(QueueHandler):
    def enqueue(self, record: logging.LogRecord) -> None:
        with suppress(queue.Full):
            super().enqueue(record)


@contextmanager
def logging_to(settings: Settings) -> Iterator[None]:
    handler: logging.Handler = logging.StreamHandler()
    if settings.log_file:
        try:
            handler = logging.FileHandler(settings.log_file.expanduser(), encoding="utf-8")
        except OSError as failure:
            raise Error(Code.INVALID_SETTING, f"{variable('log_file')}: {failure}") from None
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    lines: queue.Queue[logging.LogRecord] = queue.Queue(10_000)
    # Libraries stay at `warning` or above: below that they log whole frames, values and all.
    level = logging.getLevelNamesMapping()[settings.log_level.upper()]
    logging.basicConfig(level=max(level, logging.WARNING), format="%(message)s", handlers=[_DroppingHandler(lines)])
    logging.getLogger("sql_helper").setLevel(level)
    # asyncpg abandons a future when a connection breaks, and the call has already reported that.
    logging.getLogger("asyncio").addFilter(lambda record: "ConnectionDoesNotExistError" not in record.getMessage())
    listener = QueueListener(lines, handler)
    listener.start()
    try:
        yield
    finally:
        with suppress(queue.Full):
            listener.stop()
