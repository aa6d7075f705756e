"""A schema as a Mermaid entity diagram."""

import re
from collections.abc import Sequence

from sql_helper.catalog.model import Relation

# Mermaid itself refuses more text than this.
_MERMAID_CHARACTERS = 50_000
_NOT_IN_WORDS = re.compile(r"[^A-Za-z0-9_\u00c0-\u024f\u0370-\u04ff\u3040-\u30ff\u4e00-\u9fff\uac00-\ud7af]")
# Spaces too: Mermaid finds `direction LR` even inside quotes. An underscore at a word's edge is Markdown.
_NOT_IN_LABELS = re.compile(r"[^\w.]|(?<![^\W_])_|_(?![^\W_])")


def diagram(relations: Sequence[Relation], cap: int) -> str:
    """With all columns if that fits; else with key columns only, for as many of the best-connected tables as fit."""
    cap = min(cap, _MERMAID_CHARACTERS)
    if len(relations) < cap // 20 and len((text := _draw(relations, "", keys_only=False)).encode()) <= cap:
        return text
    ranked = sorted(relations, key=lambda relation: -len(relation.references) - len(relation.referenced_by))
    count = min(len(ranked), cap // 20)
    while True:
        note = f"key columns of {count} of {len(ranked)} relations; search_schema and describe_tables have the rest"
        if len((text := _draw(ranked[:count], note, keys_only=True)).encode()) <= cap:
            return text
        count = count * 4 // 5


def _draw(relations: Sequence[Relation], note: str, *, keys_only: bool) -> str:
    lines, shown = ["erDiagram", *([f"  %% {note}"] if note else [])], set(relations)
    for relation in relations:
        foreign = {name for key in relation.references for name in key.columns}
        lines.append(f"  {_entity(relation)} {{")
        for column in relation.columns:
            keys = ["PK"] * (column.name in relation.primary_key) + ["FK"] * (column.name in foreign)
            if keys or not keys_only:
                name = _word(column.name)
                parts = [
                    _word(re.sub(r"\(.*", "", column.type).removesuffix("[]")) + "[]" * column.type.endswith("[]"),
                    name,
                ]
                parts += [", ".join(keys), _label(column.name) if name != column.name else ""]
                lines.append("    " + " ".join(filter(None, parts)))
        lines.append("  }")
    for key in (key for relation in relations for key in relation.references):
        if key.target in shown or key.target.schema != key.source.schema:
            required = all(column.not_null for column in key.source.columns if column.name in key.columns)
            link = ("||" if required else "|o") + ("--" if key.oid else "..")
            link += "o|" if key.source.is_unique(key.columns) else "o{"
            label = _label(",".join(key.columns) + ("" if key.oid else " (guess)"))
            lines.append(f"  {_entity(key.target)} {link} {_entity(key.source)} : {label}")
    return "\n".join(lines)


def _entity(relation: Relation) -> str:
    return _label(relation.name if relation.on_search_path else f"{relation.schema}.{relation.name}")


def _label(text: str) -> str:
    return '"' + _NOT_IN_LABELS.sub(lambda found: f"#{ord(found[0])};", text) + '"'


def _word(text: str) -> str:
    word = _NOT_IN_WORDS.sub("_", text).strip("_")
    is_usable = re.match(r"(?![PFU]K(?![A-Za-z0-9_]))\D", word, re.IGNORECASE)
    return word if is_usable else f"x_{word}".rstrip("_")
