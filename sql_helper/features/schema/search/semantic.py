"""Loads the model, and the schema's vectors, in the background. A search never waits for either."""

import logging
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from sql_helper.features.schema.search.ranking import Entry
from sql_helper.text.wording import one_line

if TYPE_CHECKING:
    from sql_helper.features.schema.search.encoder import Encoder
    from sql_helper.features.schema.search.meanings import Meanings

log = logging.getLogger(__name__)

# A small change to the schema is worth this wait, since its other vectors are on disk.
_WAIT_SECONDS = 0.2


class Semantic:
    """One for each database."""

    def __init__(self) -> None:
        self._encoder: Encoder | None = None
        self._entries: Sequence[Entry] | None = None
        self._loaded: tuple[Sequence[Entry], Meanings] | None = None
        self._failure = ""
        self._loading = threading.Lock()

    def meanings(self, setting: str, entries: Sequence[Entry], vocabulary: Sequence[str]) -> "Meanings | str":
        """Or the status line that says why there are none. It blocks for a moment at most."""
        if entries is not self._entries:
            self._entries, self._failure = entries, ""
            # A daemon, since a download cannot be stopped and must not keep the process from ending.
            thread = threading.Thread(target=self._load, args=(setting, entries, vocabulary), daemon=True)
            thread.start()
            thread.join(_WAIT_SECONDS if self._encoder else 0)
        if self._loaded and self._loaded[0] is entries:
            return self._loaded[1]
        why = self._failure or "semantic search is still loading"
        return f"not checked: meanings, as {why}; words alone were matched"

    def _load(self, setting: str, entries: Sequence[Entry], vocabulary: Sequence[str]) -> None:
        try:
            with self._loading:
                from sql_helper.features.schema.search.encoder import Encoder
                from sql_helper.features.schema.search.meanings import Meanings

                self._encoder = self._encoder or Encoder(None if setting == "on" else Path(setting))
                meanings = Meanings(self._encoder, entries, vocabulary, lambda: entries is not self._entries)
                self._loaded = entries, meanings
        except InterruptedError:
            log.debug("the schema changed while its vectors were being made")
        except ImportError:
            self._failure = "sql-helper was installed without its semantic extra"
        except Exception as failure:  # the hub, the runtime and the tokenizer each have errors of their own
            self._failure = f"the model could not be loaded: {one_line(str(failure), 200)}"
            log.warning("semantic search is off, as %s", self._failure)
