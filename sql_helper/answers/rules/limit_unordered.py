"""LIMIT with no order, which picks arbitrary rows."""

from collections.abc import Iterator

from sqlglot import exp

from sql_helper.answers import probes
from sql_helper.answers.edits import add_order
from sql_helper.answers.faults import Fault
from sql_helper.answers.keys import settles_all
from sql_helper.answers.tree.model import Frame
from sql_helper.answers.tree.nodes import is_constant
from sql_helper.results.findings import Severity

BAD_IN_REVIEW = [
    "SELECT name FROM products p LIMIT 3",
    "WITH few AS (SELECT price FROM products FETCH FIRST 3 ROWS ONLY) SELECT sum(price) FROM few",
    "SELECT to_json(status), count(*) FROM orders GROUP BY status LIMIT 2",
]
GOOD = [
    "SELECT name FROM products ORDER BY price LIMIT 3",
    "SELECT name FROM products WHERE product_id = 1 LIMIT 1",
    "SELECT count(*) FROM products WHERE EXISTS (SELECT 1 FROM orders LIMIT 1) LIMIT 1",
    "SELECT * FROM (SELECT name FROM products ORDER BY price) sorted LIMIT 3",
]

_UNORDERED_TYPES = "json", "xml", "point", "line", "box", "path", "polygon", "circle", "lseg", "xid", "cid", "aclitem"


def check(frame: Frame) -> Iterator[Fault]:
    node, limit = frame.node, frame.node.args.get("limit")
    if frame.query.returned or not limit or node.args.get("order") or isinstance(node.parent, exp.Exists):
        return
    is_one_row = frame.is_total or settles_all(frame, [])
    takes_all_or_none = limit.text("expression").upper() in ("0", "ALL")
    if not (frame.is_presorted or is_one_row or takes_all_or_none or all(map(is_constant, node.expressions))):
        keys = _sort_keys(frame)
        what = "LIMIT with no ORDER BY returns arbitrary rows, which may differ from run to run"
        yield Fault(Severity.NOTE, what, advice="Order them.", edits=add_order(frame, keys) if keys else [])


def _sort_keys(frame: Frame) -> list[str]:
    """Some that PostgreSQL is sure to take."""
    if frame.node.args.get("distinct"):
        return [] if frame.node.args["distinct"].args.get("on") else ["1"]
    if frame.groups:
        return probes.grouping(frame, frame.groups)
    source = frame.sources[0]
    if source.table and source.table.primary_key:
        return [str(source.columns[name]) for name in source.table.primary_key]
    sortable = [ref for ref in source.columns.values() if ref.type and not ref.type.startswith(_UNORDERED_TYPES)]
    return [str(ref) for ref in sortable[:1]]
