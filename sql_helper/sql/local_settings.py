"""The SETs that a read may start with. Each lasts for that call, and none can lift our limits."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sql_helper.errors import Code, Error
from sql_helper.sql import quote
from sql_helper.sql.keywords import words

# They choose a plan, or how far a search goes.
_TUNING = re.compile(
    r"enable_\w+|\w+_cost|jit(_\w+)?|geqo(_\w+)?|(join|from)_collapse_limit|effective_cache_size|constraint_exclusion"
    r"|min_parallel_\w+_size|max_parallel_workers_per_gather|plan_cache_mode"
    r"|hnsw\.(ef_search|iterative_scan|max_scan_tuples|scan_mem_multiplier)|ivfflat\.(probes|max_probes|iterative_scan)"
    r"|diskann\.query_(search_list_size|rescore)|vchordrq\.(probes|epsilon)|pg_trgm\.\w*similarity_threshold"
)
_HARMLESS = words("search_path timezone datestyle intervalstyle default_text_search_config")
# Our limits, the read-only mode, how the guard reads text, and how a statement is found to be cancelled.
_FIXED = re.compile(
    r"\w*timeout|(default_)?transaction\w*|session_authorization|session_replication_role"
    r"|client_connection_check_interval|client_encoding|standard_conforming_strings|application_name"
)


@dataclass(frozen=True)
class Setting:
    name: str
    """In lower case."""
    values: tuple[str, ...]
    """Empty for DEFAULT."""

    @property
    def sql(self) -> str:
        """Written anew, so that nothing in it is the caller's own text."""
        values = ", ".join(map(quote.literal, self.values)) or "DEFAULT"
        return f"SET LOCAL {quote.dotted(self.name.split('.'))} = {values}"

    @property
    def is_tuning(self) -> bool:
        return bool(_TUNING.fullmatch(self.name))

    @property
    def is_custom(self) -> bool:
        """Once set, even locally, it reads as '' on that connection in place of NULL."""
        return "." in self.name and not self.is_tuning


def naming(settings: Sequence[Setting]) -> tuple[Setting, ...]:
    """Those that change what a name means, or whether it may be read."""
    return tuple(setting for setting in settings if setting.name in ("search_path", "role"))


def check(settings: Sequence[Setting], allowed: Collection[str]) -> None:
    """`allowed` are the names that the server's owner has added."""
    for setting in settings:
        name = setting.name
        if _FIXED.fullmatch(name):
            longer = " For more time, use start_long_query." if name.endswith("timeout") else ""
            raise _refused(f"SET {name} would change the rules that every read runs under", f"Leave it out.{longer}")
        if not (setting.is_tuning or name in _HARMLESS or name in map(str.lower, allowed)):
            if name == "role" or setting.is_custom:
                why = "can widen what row security shows"
            else:
                why = "is not known to be harmless"
            advice = f"Leave it out. If it is wanted, the server's owner can add {name} to SQL_HELPER_ALLOW_SETTINGS."
            raise _refused(f"SET {name} {why}", advice)
        if name == "search_path" and "pg_catalog" in setting.values[1:]:
            message = "a schema ahead of pg_catalog could replace the operators that the guard relies on"
            raise _refused(message, "Leave pg_catalog out of the search path: it is searched all the same.")


def _refused(message: str, advice: str) -> Error:
    return Error(Code.NOT_READ_ONLY, message, next_step=advice)
