"""A table, view or function in one line."""

from collections.abc import Collection, Mapping, Sequence

from sql_helper.catalog.model import ForeignKey, Function, Relation, TableColumn
from sql_helper.sql import quote
from sql_helper.text.wording import one_line

LEGEND = "~rows are estimates; PK primary key; → foreign key"
_COMMENT_BYTES = 160


def relation_line(relation: Relation, columns: Sequence[TableColumn], commented: Collection[str] = ()) -> str:
    """Shows the given columns, and those comments whose text is in `commented`."""
    single = {key.columns[0]: key for key in reversed(relation.references) if len(key.columns) == 1}
    parts = []
    for column in columns:
        part = f"{quote.identifier(column.name)} {column.type}"
        part += " PK" if column.name in relation.primary_key else ""
        part += f" {arrow(single[column.name])}" if column.name in single else ""
        parts.append(part + _comment(column.comment, commented))
    if hidden := len(relation.columns) - len(columns):
        parts.append(f"+{hidden} more")
    parts += (f"({quote.identifiers(k.columns)}) {arrow(k)}" for k in relation.references if len(k.columns) > 1)
    return f"{title(relation)}{_comment(relation.comment, commented)}: {', '.join(parts)}"


def title(relation: Relation) -> str:
    facts = [] if relation.relkind in "rp" else [relation.kind]
    # An estimate of 0 may only mean that it was analysed before it was filled.
    if relation.rows:
        facts.append(f"~{rounded(relation.rows)}")
    if relation.children:
        facts.append(f"{len(relation.children)} {'partitions' if relation.relkind == 'p' else 'child tables'}")
    return f"{relation} ({', '.join(facts)})" if facts else str(relation)


def arrow(key: ForeignKey) -> str:
    obvious = len(key.columns) == 1 and key.columns == key.target_columns
    target = str(key.target) if obvious else f"{key.target}({quote.identifiers(key.target_columns)})"
    return f"→{target}" if key.oid else f"→{target} (guess)"


def function_line(function: Function) -> str:
    return one_line(f"function {function} → {function.result}", 400) + _comment(
        function.comment, [function.comment or ""]
    )


def enum_lines(
    columns: Sequence[TableColumn], enums: Mapping[str, Sequence[str]], first: Collection[str] = ()
) -> list[str]:
    """Labels in `first` are shown even where there are too many to show all."""
    lines = []
    for name in dict.fromkeys(column.type.removesuffix("[]") for column in columns):
        if labels := enums.get(name):
            shown = [label for number, label in enumerate(labels) if number < 12 or label in first][:24]
            more = f", +{len(labels) - len(shown)} more" if len(shown) < len(labels) else ""
            lines.append(f"enum {name}: {', '.join(map(quote.shown, shown))}{more}")
    return lines


def rounded(rows: int) -> str:
    return str(rows) if rows < 10_000 else f"{rows / 1e3:.0f}k" if rows < 999_500 else f"{rows / 1e6:.1f}M"


def _comment(text: str | None, commented: Collection[str]) -> str:
    return f" /* {one_line(text, _COMMENT_BYTES)} */" if text and text in commented else ""
