"""PostgreSQL's text for a column of values, as an Arrow array of the same values."""

import re
from collections.abc import Callable
from datetime import date
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc

from sql_helper.features.export.writers.order import Field

Converter = Callable[[pa.Array], pa.Array]

# Arrow has wider decimals, but common readers turn those into floats without a word.
_MOST_DIGITS = 38
_MOMENT = re.compile(
    r"(?P<year>\d+)-(?P<month>\d\d)-(?P<day>\d\d)(?: (?P<clock>[\d:.]+)(?P<offset>[-+][\d:]+)?)?(?P<bc> BC)?"
)
_DAYS_IN_400_YEARS = 146_097
_MICROSECONDS_IN_A_DAY = 86_400_000_000
_ELEMENT = r'(?s)("(?:[^"\\]|\\.)*"|[^,]+),?'
# A constant is given its type, as Arrow looks for other libraries each time that it has to infer one.
_NULL = pa.scalar(None, pa.string())
_ZERO, _ONE = pa.scalar(0, pa.int32()), pa.scalar(1, pa.int32())
_NOT_FINITE = pa.array(["NaN", "Infinity", "-Infinity"], pa.string())


class NoSuchValue(Exception):
    """The Arrow type cannot hold one of the values. The message says what kind of value."""


def converter_for(field: Field) -> Converter:
    # Only this built-in array parts its elements with semicolons.
    if field.type.endswith("[]") and field.type != "box[]":
        element = field._replace(type=field.type.removesuffix("[]"))
        return partial(_lists, converter_for(element))
    if field.type == "numeric":
        return _Decimals(field.modifier)
    return _CONVERTERS.get(field.type, as_text)


def as_text(texts: pa.Array) -> pa.Array:
    return texts


def null_if(texts: pa.Array, text: str) -> pa.Array:
    return pc.if_else(pc.equal(texts, pa.scalar(text, pa.string())), _NULL, texts)


def has_backslash(texts: pa.Array) -> bool:
    """One search of all their bytes together, which spares most columns the work of unescaping."""
    _, _, characters = texts.buffers()
    return characters is not None and b"\\" in characters.to_pybytes()


class _Decimals:
    """A plain numeric has no declared scale, so it gets the largest that has been seen so far."""

    def __init__(self, modifier: int) -> None:
        self._precision, self._scale = _MOST_DIGITS, 0
        self._whole_digits = 0
        if modifier >= 0:
            precision, scale = _precision_and_scale(modifier)
            # The scale may be negative, or more than the precision. Parquet allows neither.
            self._scale = max(scale, 0)
            self._precision = min(max(precision - scale, 0) + self._scale, _MOST_DIGITS)

    def __call__(self, texts: pa.Array) -> pa.Array:
        if pc.any(pc.is_in(texts, _NOT_FINITE)).as_py():
            raise NoSuchValue("NaN or an infinity")
        digits = pc.ascii_ltrim(texts, "-0")
        length, point = pc.binary_length(digits), pc.find_substring(digits, ".")
        whole = pc.if_else(pc.less(point, _ZERO), length, point)
        whole_digits = pc.max(whole).as_py() or 0
        point_and_decimals = pc.max(pc.subtract(length, whole)).as_py() or 0
        self._whole_digits = max(self._whole_digits, whole_digits)
        self._scale = max(self._scale, point_and_decimals - 1)
        if self._whole_digits + self._scale > _MOST_DIGITS:
            raise NoSuchValue(f"numbers that need more than {_MOST_DIGITS} digits; round() them in SQL")
        return texts.cast(pa.decimal128(self._precision, self._scale))


def _precision_and_scale(modifier: int) -> tuple[int, int]:
    """After an offset of 4, the precision is in the high 16 bits, and the scale, with a sign, in the low 11."""
    precision, scale = divmod(modifier - 4, 1 << 16)
    return precision, scale - 2048 if scale >= 1024 else scale


def _lists(convert_elements: Converter, texts: pa.Array) -> pa.Array:
    if pc.any(pc.or_(pc.starts_with(texts, "{{"), pc.starts_with(texts, "["))).as_py():
        raise NoSuchValue("an array of several dimensions, or one that does not start at 1")
    lists = _split_elements(pc.ascii_trim(texts, "{}"))
    elements = _unquote(null_if(lists.values, "NULL"))
    return pa.ListArray.from_arrays(lists.offsets, convert_elements(elements), mask=texts.is_null())


def _unquote(elements: pa.Array) -> pa.Array:
    if has_backslash(elements):
        return pc.replace_substring_regex(elements, r'(?s)\\(.)|"', r"\1")
    return pc.ascii_trim(elements, '"')


def _split_elements(texts: pa.Array) -> pa.Array:
    """Each element keeps its quotes. An empty array comes back as NULL, which has no elements either."""
    texts = null_if(texts, "")
    lists = pc.split_pattern(texts, ",")
    # A comma within quotes would have left a piece with only one of them.
    is_cut_within_quotes = pc.any(pc.equal(pc.count_substring(lists.values, '"'), _ONE)).as_py()
    if is_cut_within_quotes or has_backslash(texts):
        # No text holds a NUL, so one can stand for the commas between elements.
        marked = pc.replace_substring_regex(texts, _ELEMENT, "\\1\0")
        lists = pc.split_pattern(pc.ascii_rtrim(marked, "\0"), "\0")
    return lists


def _moments(arrow_type: pa.DataType, texts: pa.Array) -> pa.Array:
    try:
        return texts.cast(arrow_type)
    except pa.ArrowInvalid:
        pass  # Arrow holds, but does not parse, years BC or after 9999 and the seconds of an old zone's offset
    unit = _MICROSECONDS_IN_A_DAY if arrow_type == pa.date32() else 1
    numbers = [None if text is None else _microseconds_since_1970(text) // unit for text in texts.to_pylist()]
    try:
        return pa.array(numbers, arrow_type)
    except OverflowError:
        raise NoSuchValue("a time after the year 294,000") from None


def _microseconds_since_1970(text: str) -> int:
    parts = _MOMENT.fullmatch(text)
    if not parts:
        raise NoSuchValue("infinity; nullif() it in SQL")
    year = 1 - int(parts["year"]) if parts["bc"] else int(parts["year"])
    # The calendar repeats every 400 years, and Python knows only the years 1 to 9999.
    cycles, year_of_cycle = divmod(year - 2000, 400)
    day = date(2000 + year_of_cycle, int(parts["month"]), int(parts["day"]))
    days = (day - date(1970, 1, 1)).days + cycles * _DAYS_IN_400_YEARS
    return days * _MICROSECONDS_IN_A_DAY + _microseconds(parts["clock"] or "0") - _microseconds(parts["offset"] or "0")


def _microseconds(clock: str) -> int:
    """Of a clock or an offset, such as 09:30:00.25 or -05."""
    amounts = map(float, clock.lstrip("-+").split(":"))
    seconds = sum(amount * unit for amount, unit in zip(amounts, (3600, 60, 1), strict=False))
    sign = -1 if clock.startswith("-") else 1
    return sign * round(seconds * 1_000_000)


def _times(texts: pa.Array) -> pa.Array:
    if pc.any(pc.starts_with(texts, "24")).as_py():
        raise NoSuchValue("the time 24:00")
    on_day_zero = pc.binary_join_element_wise("1970-01-01", texts, " ")
    return on_day_zero.cast(pa.timestamp("us")).cast(pa.time64("us"))


def _bytes(texts: pa.Array) -> pa.Array:
    digits = pc.ascii_ltrim(texts, "\\x").to_pylist()
    return pa.array([None if text is None else bytes.fromhex(text) for text in digits], pa.binary())


def _uuids(texts: pa.Array) -> pa.Array:
    # All are of one length, so they can be decoded together.
    digits = "".join(texts.fill_null("0" * 32).to_pylist()).replace("-", "")
    uuids = pa.Array.from_buffers(pa.binary(16), len(texts), [None, pa.py_buffer(bytes.fromhex(digits))])
    return pc.if_else(texts.is_valid(), uuids, None).cast(pa.uuid())


def _cast_to(arrow_type: pa.DataType) -> Converter:
    return lambda texts: texts.cast(arrow_type)


_CONVERTERS: dict[str, Converter] = {
    "bool": lambda texts: pc.starts_with(texts, "t"),
    "int2": _cast_to(pa.int16()),
    "int4": _cast_to(pa.int32()),
    "int8": _cast_to(pa.int64()),
    "oid": _cast_to(pa.uint32()),
    "float4": _cast_to(pa.float32()),
    "float8": _cast_to(pa.float64()),
    "json": _cast_to(pa.json_()),
    "jsonb": _cast_to(pa.json_()),
    "date": partial(_moments, pa.date32()),
    "timestamp": partial(_moments, pa.timestamp("us")),
    "timestamptz": partial(_moments, pa.timestamp("us", "UTC")),
    "time": _times,
    "bytea": _bytes,
    "uuid": _uuids,
}
