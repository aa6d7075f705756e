"""Whether a column keeps every value when its type is changed. A change that fails on a value loses none."""

from sql_helper.sql.actions import ChangeType, type_limits

_INTEGERS = {"smallint", "integer", "bigint"}
_STRINGS = {"text", "character varying", "citext"}
# By the new type, the others whose values it holds exactly.
_HOLDS = {
    **dict.fromkeys([*_INTEGERS, "numeric"], _INTEGERS),
    "real": {"smallint"},
    "double precision": {"smallint", "integer", "real"},
    "timestamp without time zone": {"date"},
    "timestamp with time zone": {"date"},
    "json": {"jsonb"},
    "inet": {"cidr"},
    "bit varying": {"bit"},
}
_LONGEST_AS_TEXT = {"smallint": 6, "integer": 11, "bigint": 20, "uuid": 36, "boolean": 5}
# With no length these mean one character or bit.
_PADDED = {"character", "bit"}
_FINEST_SECONDS = 6


def keeps_values(change: ChangeType, old_base: str, old_type: str, new_base: str) -> bool:
    """The bases are the types' standard names, with no length or precision. `old_type` has those too."""
    if not change.is_plain_cast or old_base.endswith("[]") != new_base.endswith("[]"):
        return False
    old_base, new_base = old_base.removesuffix("[]"), new_base.removesuffix("[]")
    old_limits, new_limits = type_limits(old_type), type_limits(change.new_type)
    if new_base in _STRINGS and not new_limits:
        return True
    if new_base == "character varying" and old_base in _LONGEST_AS_TEXT:
        return new_limits[0] >= _LONGEST_AS_TEXT[old_base]
    if old_base == new_base == "interval":
        return change.new_type.lower().removesuffix("[]") in ("interval", old_type.removesuffix("[]"))
    if old_base == new_base or (old_base, new_base) == ("character", "character varying"):
        return _is_as_wide(new_base, old_limits, new_limits)
    has_negative_scale = min(new_limits, default=0) < 0
    if has_negative_scale or (new_base == "bit varying" and new_limits):
        return False
    return old_base in _HOLDS.get(new_base, ())


def _is_as_wide(base: str, old_limits: list[int], new_limits: list[int]) -> bool:
    if not new_limits:
        return base not in _PADDED or old_limits == [1]
    if not old_limits:
        return base.startswith("time") and new_limits[0] >= _FINEST_SECONDS
    if base == "numeric":
        # Too small a precision is an error, but too small a scale rounds.
        return _scale(new_limits) >= _scale(old_limits)
    return len(old_limits) == len(new_limits) == 1 and new_limits[0] >= old_limits[0]


def _scale(limits: list[int]) -> int:
    return limits[1] if len(limits) > 1 else 0
