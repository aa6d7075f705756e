"""A JSON key that no document has at that place."""

import json
from collections.abc import Iterator, Sequence

from sqlglot import exp

from sql_helper.answers import probes
from sql_helper.answers.faults import Fault, Found, Suspicion
from sql_helper.answers.tree.model import Frame, Ref
from sql_helper.answers.tree.nodes import (
    JSON_STEPS,
    JSON_TEXT,
    Node,
    around,
    contained_path,
    is_negated,
    json_path,
    string_value,
    uncast,
)
from sql_helper.answers.values.near import is_secret, listed, near_values
from sql_helper.db.records import Record
from sql_helper.results.findings import Severity
from sql_helper.sql import quote
from sql_helper.text import words
from sql_helper.text.documents import ANY_ELEMENT, Path, walk

BAD = [
    "SELECT count(*) FROM raw_orders WHERE details->>'utm_source' = 'mail'",
    "SELECT details->'campaign'->>'utmSource', count(*) FROM stg_orders GROUP BY 1",
    "SELECT count(*) FROM products WHERE attributes->>'color' IS NULL",
    "SELECT count(*) FROM products WHERE attributes ? 'Colour'",
    """SELECT count(*) FROM raw_orders WHERE details @> '{"utm_source": "mail"}'""",
]
BAD_IN_A_READ = ["SELECT attributes->>'material' FROM products"]
GOOD = [
    "SELECT count(*) FROM raw_orders WHERE details->'campaign'->>'utm_source' = 'mail' AND id < 0",
    "SELECT coalesce(attributes->>'color', attributes->>'colour') FROM products",
    "SELECT count(*) FROM products WHERE attributes ? 'recalled'",
    "SELECT details->>'coupon' FROM raw_orders WHERE id = 1",
    "SELECT count(*) FROM products WHERE attributes->>'colour' IS NULL",
]


_SCANNED_ROWS = 20_000
_SAMPLED_DOCUMENTS = 200
_LONGEST_DOCUMENT = 20_000
_FEW_KEYS = 25


def check(frame: Frame) -> Iterator[Found]:
    for node in frame.own(*JSON_STEPS, exp.JSONBContainsTopKey, exp.ArrayContainsAll):
        found = None if isinstance(around(node), JSON_STEPS) else _path_of(node)
        if not found:
            continue
        document, keys = found
        ref = frame.ref(uncast(document))
        if not ref or not ref.type.startswith("json") or is_secret(ref):
            continue
        if not any(map(str.isdecimal, keys)) and _may_be_missing(frame, node):
            yield _suspect(frame, node, ref, tuple(keys))


def _may_be_missing(frame: Frame, node: Node) -> bool:
    """As far as the returned rows tell."""
    query = frame.query
    if any(query.cells(frame, node) or ()):
        return False
    # These give an answer whether the key is there or not.
    if isinstance(around(node), exp.Is | exp.Coalesce) and not is_negated(around(node) or node):
        return True
    if any(query.is_proved_by_the_rows(frame, test) for test in frame.required if _is_about(test, node)):
        return False
    return not query.returned or query.matched_nothing or query.returned.has_a_blank_column


def _is_about(test: Node, node: Node) -> bool:
    return test is node or (not isinstance(test, exp.Or) and uncast(test.this or test) is node)


def _path_of(node: Node) -> tuple[Node, list[str]] | None:
    if isinstance(node, JSON_STEPS):
        return json_path(node)
    document, keys = json_path(node.this) or (node.this, [])
    written = string_value(uncast(node.expression))
    if written is None:
        return None
    if isinstance(node, exp.JSONBContainsTopKey):
        return document, [*keys, written]
    contained = contained_path(written)
    return (document, [*keys, *contained[0]]) if contained else None


def _look(frame: Frame, ref: Ref, path: Path) -> str | None:
    """Gives a row only if no document has the path: whether all were read, and some of them."""
    column_rows = probes.column_rows(frame, ref)
    if not column_rows:
        return None
    column = quote.identifier(ref.name)
    steps = "".join(f" -> {quote.literal(key)}" for key in path)
    last_key = json.dumps(path[-1].lower(), ensure_ascii=False)
    mentions_it = f"strpos(lower(document::text), {quote.literal(last_key)}) > 0"
    is_short = f"length(document::text) < {_LONGEST_DOCUMENT}"
    return f"""
        WITH seen AS NOT MATERIALIZED (
          SELECT {column} AS document FROM {column_rows} WHERE {column} IS NOT NULL LIMIT {_SCANNED_ROWS}
        )
        SELECT
          (SELECT count(*) FROM seen) < {_SCANNED_ROWS},
          ARRAY(SELECT document::text FROM seen WHERE {is_short} LIMIT {_SAMPLED_DOCUMENTS})
            || ARRAY(SELECT document::text FROM seen WHERE {mentions_it} AND {is_short} LIMIT 5)
        WHERE NOT EXISTS (SELECT FROM seen WHERE document{steps} IS NOT NULL)
    """


def _suspect(frame: Frame, node: Node, ref: Ref, path: Path) -> Suspicion:
    def conclude(rows: Sequence[Record]) -> list[Fault]:
        return [fault for is_all, documents in rows for fault in _explain(frame, node, ref, path, documents, is_all)]

    question = f"{ref.title} has the key {quote.shown(path[-1])}"
    return Suspicion(question, _look(frame, ref, path), conclude)


def _explain(frame: Frame, node: Node, ref: Ref, path: Path, documents: Sequence[str], is_all: bool) -> Iterator[Fault]:
    walked = (found for document in documents for found, _ in walk(document))
    paths = [found for found in dict.fromkeys(walked) if found and found[-1] != ANY_ELEMENT]
    same = [found for found in paths if words.split(found[-1]) == words.split(path[-1])]
    keys = near_values(path[-1], {found[-1] for found in paths})
    near = same or [found for found in paths if found[-1] in keys]
    no_row = "no row" if is_all else f"none of the first {_SCANNED_ROWS:,} rows"
    what = f"{no_row} has {quote.json_path(ref.title, path)}"
    tried = {tuple(found[1]) for found in map(json_path, frame.own(*JSON_STEPS)) if found}
    if tried.intersection(near) and node.find_ancestor(exp.Coalesce, exp.Or):
        return  # its author has covered both
    if near:
        mended = quote.json_path(str(ref), near[0], as_text=isinstance(node, JSON_TEXT))
        can_be_spliced = isinstance(node, JSON_STEPS) and ANY_ELEMENT not in near[0]
        edits = [frame.text.replace(node, mended)] if can_be_spliced else []
        evidence = f"There is {quote.json_path(ref.title, near[0])}."
        yield Fault(Severity.CRITICAL, what, evidence, f"Write {mended}.", edits)
    elif is_all and frame.query.returned and not isinstance(node, exp.JSONBContainsTopKey):
        parent = path[:-1] if path[:-1] in paths else ()
        beside = [found[-1] for found in paths if found[:-1] == parent]
        if 0 < len(beside) <= _FEW_KEYS:
            evidence = f"The keys of {quote.json_path(ref.title, parent)} are {listed(beside)}."
            yield Fault(Severity.WARNING, what, evidence)
