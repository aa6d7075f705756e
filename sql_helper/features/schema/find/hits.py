"""A place that holds the value, as a condition that is ready for a WHERE."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from sql_helper.catalog.model import Relation
from sql_helper.features.schema.find.targets import CellForm
from sql_helper.features.schema.find.wanted import Likeness, Wanted
from sql_helper.sql import quote
from sql_helper.text import documents, private
from sql_helper.text.documents import ANY_ELEMENT, Path
from sql_helper.text.wording import count

_LONGEST_SHOWN = 120
_REMARKS = {
    Likeness.CASE: "another case",
    Likeness.ACCENTS: "other accents or punctuation",
    Likeness.KEY: "a JSON key",
    Likeness.PART: "a part",
    Likeness.TYPO: "near",
}


class Hit(NamedTuple):
    likeness: Likeness
    relation: Relation
    column: str
    condition: str
    of_all_like_it: str | None = None
    """For a part: the condition that takes in every value that has that part."""
    rows: int = 0
    """0 for one that only the statistics have shown."""
    is_counted: bool = False
    """`rows` is the full count, and not a lower bound."""

    def __str__(self) -> str:
        if not self.rows:
            rows = "when last analysed"
        elif self.is_counted:
            rows = count(self.rows, "row")
        else:
            rows = f"at least {count(self.rows, 'row')}"
        remarks = filter(None, [rows, _REMARKS.get(self.likeness)])
        return f"{self.condition} -- {'; '.join(remarks)}"


def hits_in(relation: Relation, name: str, form: CellForm, value: str, wanted: Wanted) -> Iterator[Hit]:
    """In one cell."""
    column = f"{relation}.{quote.identifier(name)}"
    if form in (CellForm.NUMBER, CellForm.UUID):
        literal = value if form is CellForm.NUMBER else quote.shown(value)
        yield Hit(Likeness.EXACT, relation, name, f"{column} = {literal}")
        return
    if form is CellForm.JSON:
        yield from (Hit(Likeness.KEY, relation, name, test) for test in _tests_for_keys(column, value, wanted))
    is_document = form in (CellForm.JSON, CellForm.ARRAY)
    texts = _texts_in(value) if is_document else {((), value)}
    for path, text in texts:
        likeness = wanted.likeness(text)
        if not likeness or any(private.is_secret("", key) for key in path):
            continue
        # One that is a letter away from an address is another person's.
        if likeness is Likeness.TYPO and (private.is_a_contact(name) or private.looks_private(text)):
            continue
        is_a_part = likeness is Likeness.PART and form is not CellForm.ARRAY and ANY_ELEMENT not in path
        condition = _condition(column, form, path, text, wanted)
        of_all_like_it = _contains(column, form, path, text, wanted) if is_a_part else None
        yield Hit(likeness, relation, name, condition, of_all_like_it)


def _texts_in(document: str) -> set[tuple[Path, str]]:
    found = set()
    for path, value in documents.walk(document):
        if isinstance(value, str):
            found.add((path, value))
        elif isinstance(value, float) and value.is_integer():
            found.add((path, str(int(value))))
    return found


def _tests_for_keys(column: str, document: str, wanted: Wanted) -> set[str]:
    paths = {path for path, _ in documents.walk(document) if path and path[-1].casefold() == wanted.text.casefold()}
    return {f"{column}::jsonb @? {quote.shown(_json_path(path))}" for path in paths}


def _json_path(path: Path) -> str:
    return "$" + "".join("[*]" if key == ANY_ELEMENT else f".{json.dumps(key, ensure_ascii=False)}" for key in path)


def _condition(column: str, form: CellForm, path: Path, text: str, wanted: Wanted) -> str:
    if form is CellForm.ARRAY:
        return f"{quote.shown(text[: _LONGEST_SHOWN * 10])} = ANY ({column})"
    if ANY_ELEMENT in path:
        value = json.dumps(text, ensure_ascii=False)
        either = f"@ == {value} || @ == {text}" if wanted.number == text else f"@ == {value}"
        return f"{column}::jsonb @? {quote.shown(f'{_json_path(path)} ? ({either})')}"
    if len(text) > _LONGEST_SHOWN or (text != wanted.text and private.is_a_record(text)):
        return _contains(column, form, path, text, wanted)
    return f"{_subject(column, form, path)} = {quote.shown(text)}"


def _contains(column: str, form: CellForm, path: Path, text: str, wanted: Wanted) -> str:
    return f"{_subject(column, form, path)} LIKE {quote.shown(like_pattern(wanted.spelling_in(text)))}"


def _subject(column: str, form: CellForm, path: Path) -> str:
    if path:
        return quote.json_path(column, path, as_text=True)
    if form is CellForm.JSON:
        return f"{column} #>> '{{}}'"
    return f"{column}::text" if form is CellForm.OTHER else column


def like_pattern(part: str) -> str:
    escaped = part.replace("\\", "\\\\").replace("%", r"\%").replace("_", r"\_")
    return f"%{escaped}%"
