"""A table, view or function in one line."""

from collections.abc import Collection, Mapping, Sequence

from sql_helper.catalog.model import ForeignKey, Function, Relation, TableColumn
from sql_helper.sql import quote
from sql_helper.text import words
from sql_helper.text.wording import one_line

LEGEND = "~rows are estimates; PK primary key; → foreign key"
_COMMENT_BYTES = 160
_FIRST_LABELS = 12
_MOST_LABELS = 24
_BACKUP_WORDS = frozenset(["bak", "backup", "bkp", "old"])


def relation_line(relation: Relation, columns: Sequence[TableColumn], commented: Collection[str] = ()) -> str:
    """Shows the given columns, and those comments whose text is in `commented`."""
    single = {key.columns[0]: key for key in reversed(relation.references) if len(key.columns) == 1}
    parts = []
    for column in columns:
        part = f"{quote.identifier(column.name)} {column.type}"
        if column.name in relation.primary_key:
            part += " PK"
        if column.name in single:
            part += f" {arrow(single[column.name])}"
        parts.append(part + _comment(column.comment, commented))
    hidden = len(relation.columns) - len(columns)
    if hidden:
        parts.append(f"+{hidden} more")
    for key in relation.references:
        if len(key.columns) > 1:
            parts.append(f"({quote.identifiers(key.columns)}) {arrow(key)}")
    return f"{title(relation)}{_comment(relation.comment, commented)}: {', '.join(parts)}"


def title(relation: Relation) -> str:
    facts = [] if relation.relkind in "rp" else [relation.kind]
    # An estimate of 0 may only mean that it was analysed before it was filled.
    if relation.rows:
        facts.append(f"~{rounded(relation.rows)}")
    if relation.children:
        noun = "partitions" if relation.relkind == "p" else "child tables"
        facts.append(f"{len(relation.children)} {noun}")
    if _looks_like_a_backup(relation):
        facts.append("a backup, by its name")
    return f"{relation} ({', '.join(facts)})" if facts else str(relation)


def arrow(key: ForeignKey) -> str:
    obvious = len(key.columns) == 1 and key.columns == key.target_columns
    target = str(key.target) if obvious else f"{key.target}({quote.identifiers(key.target_columns)})"
    return f"→{target}" if key.oid else f"→{target} (guess)"


def function_line(function: Function) -> str:
    signature = one_line(f"function {function} → {function.result}", 400)
    return signature + _comment(function.comment, [function.comment or ""])


def enum_lines(
    columns: Sequence[TableColumn], enums: Mapping[str, Sequence[str]], first: Collection[str] = ()
) -> list[str]:
    """Labels in `first` are shown even where there are too many to show all."""
    lines = []
    for name in dict.fromkeys(column.element_type for column in columns):
        labels = enums.get(name)
        if labels:
            shown = [label for number, label in enumerate(labels) if number < _FIRST_LABELS or label in first]
            shown = shown[:_MOST_LABELS]
            more = f", +{len(labels) - len(shown)} more" if len(shown) < len(labels) else ""
            lines.append(f"enum {name}: {', '.join(map(quote.shown, shown))}{more}")
    return lines


def rounded(rows: int) -> str:
    if rows < 10_000:
        return str(rows)
    if rows < 999_500:  # more would round to 1000k
        return f"{rows / 1e3:.0f}k"
    return f"{rows / 1e6:.1f}M"


def _looks_like_a_backup(relation: Relation) -> bool:
    """CREATE TABLE AS copies no key, which tells `orders_backup` from a table of backups."""
    is_named_so = not _BACKUP_WORDS.isdisjoint(words.split(relation.name)[1:])
    return is_named_so and relation.relkind == "r" and not relation.primary_key


def _comment(text: str | None, commented: Collection[str]) -> str:
    return f" /* {one_line(text, _COMMENT_BYTES)} */" if text and text in commented else ""
