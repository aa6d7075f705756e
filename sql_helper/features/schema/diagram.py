"""A schema as a Mermaid entity diagram."""

import re
from collections.abc import Sequence

from sql_helper.catalog.model import ForeignKey, Relation, TableColumn

# Mermaid itself refuses more text than this.
_MERMAID_CHARACTERS = 50_000
_LEAST_BYTES_FOR_A_TABLE = 20
_NOT_IN_WORDS = re.compile(r"[^A-Za-z0-9_\u00c0-\u024f\u0370-\u04ff\u3040-\u30ff\u4e00-\u9fff\uac00-\ud7af]")
# Spaces are escaped because Mermaid obeys `direction LR` even inside quotes, and an underscore at a word's edge
# because it would be Markdown.
_NOT_IN_LABELS = re.compile(r"[^\w.]|(?<![^\W_])_|_(?![^\W_])")


def diagram(relations: Sequence[Relation], cap: int) -> str:
    """With all columns if that fits; else with key columns only, for as many of the best-connected tables as fit."""
    cap = min(cap, _MERMAID_CHARACTERS)
    most_tables = cap // _LEAST_BYTES_FOR_A_TABLE
    if len(relations) < most_tables:
        text = _draw(relations, "", keys_only=False)
        if len(text.encode()) <= cap:
            return text
    ranked = sorted(relations, key=lambda relation: -len(relation.references) - len(relation.referenced_by))
    count = min(len(ranked), most_tables)
    while True:
        note = f"key columns of {count} of {len(ranked)} relations; search_schema and describe_tables have the rest"
        text = _draw(ranked[:count], note, keys_only=True)
        if len(text.encode()) <= cap:
            return text
        count = count * 4 // 5


def _draw(relations: Sequence[Relation], note: str, *, keys_only: bool) -> str:
    lines = ["erDiagram"]
    if note:
        lines.append(f"  %% {note}")
    for relation in relations:
        lines += _box(relation, keys_only=keys_only)
    shown = set(relations)
    for relation in relations:
        for key in relation.references:
            if key.target in shown or key.target.schema != key.source.schema:
                lines.append(_link(key))
    return "\n".join(lines)


def _box(relation: Relation, *, keys_only: bool) -> list[str]:
    foreign = relation.referring_columns
    lines = [f"  {_entity(relation)} {{"]
    for column in relation.columns:
        keys = []
        if column.name in relation.primary_key:
            keys.append("PK")
        if column.name in foreign:
            keys.append("FK")
        if keys or not keys_only:
            lines.append(f"    {_attribute(column, keys)}")
    return [*lines, "  }"]


def _attribute(column: TableColumn, keys: Sequence[str]) -> str:
    type_name = _word(column.element_type.partition("(")[0])
    if column.type.endswith("[]"):
        type_name += "[]"
    name = _word(column.name)
    real_name = _label(column.name) if name != column.name else ""
    return " ".join(filter(None, [type_name, name, ", ".join(keys), real_name]))


def _link(key: ForeignKey) -> str:
    target_end = "|o" if key.is_nullable else "||"
    line = "--" if key.oid else ".."
    source_end = "o|" if key.source.is_unique(key.columns) else "o{"
    label = ",".join(key.columns)
    if not key.oid:
        label += " (guess)"
    return f"  {_entity(key.target)} {target_end}{line}{source_end} {_entity(key.source)} : {_label(label)}"


def _entity(relation: Relation) -> str:
    return _label(relation.name if relation.on_search_path else f"{relation.schema}.{relation.name}")


def _label(text: str) -> str:
    return '"' + _NOT_IN_LABELS.sub(lambda found: f"#{ord(found[0])};", text) + '"'


def _word(text: str) -> str:
    word = _NOT_IN_WORDS.sub("_", text).strip("_")
    # It may not start with a digit, or read as one of the marks PK, FK and UK.
    is_usable = re.match(r"(?![PFU]K(?![A-Za-z0-9_]))\D", word, re.IGNORECASE)
    return word if is_usable else f"x_{word}".rstrip("_")
