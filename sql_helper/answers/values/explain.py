"""What to say of values that match nothing. Nothing, unless the data shows why."""

from collections.abc import Sequence

from sqlglot import exp

from sql_helper.answers.faults import Fault
from sql_helper.answers.tree.model import Frame
from sql_helper.answers.values.comparisons import ValueTest, value_tests
from sql_helper.answers.values.look import Absent
from sql_helper.answers.values.near import LONGEST_VALUE, listed, matching, near_patterns, near_values
from sql_helper.results.findings import Severity
from sql_helper.sql import quote
from sql_helper.text import private, words

FEW_VALUES = 25
# Whoever counts these hopes to find none.
_PLACEHOLDERS = {"na", "null", "none", "nil", "nan", "unknown", "undefined", "tbd", "todo", "test", "dummy", "-", "?"}
_LABEL_WORDS = {"name", "title", "label", "code", "slug", "type", "kind", "status", "description"}


def explain(frame: Frame, test: ValueTest, absent: Sequence[Absent]) -> list[Fault]:
    faults, unlike_any = [], []
    for each in absent:
        if _is_allowed_by_a_check(test, each):
            continue
        near = _near(test, each)
        if test.operator == "LIKE" and matching(each.written.value, each.candidates, ignore_case=True):
            faults.append(_minds_case(frame, test, each))
        elif near and _alternatives(frame, test).isdisjoint(near):
            faults.append(_is_written_otherwise(frame, test, each, near))
        elif not near and words.folded(each.written.value) not in _PLACEHOLDERS:
            unlike_any.append(each)
    if unlike_any and frame.query.returned and not test.is_negative and _may_list_all(test, unlike_any[0]):
        what = _matches_nothing(frame, test, unlike_any)
        faults.append(Fault(Severity.WARNING, what, f"Its values are {listed(sorted(unlike_any[0].candidates))}."))
    return faults


def _near(test: ValueTest, absent: Absent) -> list[str]:
    wanted = absent.written.value
    if test.operator == "=":
        return near_values(wanted, absent.candidates, only_as_written=_has_no_near_values(test))
    return near_patterns(wanted, absent.candidates, ignore_case=test.operator == "ILIKE")


def _has_no_near_values(test: ValueTest) -> bool:
    """An address that is a letter away is another person's, and a name in the catalog another object's."""
    ref = test.ref
    is_a_contact = any(map(private.is_a_contact, [ref.name, ref.base.name, *test.all_keys]))
    return is_a_contact or bool(ref.table and ref.table.internal)


def _is_allowed_by_a_check(test: ValueTest, absent: Absent) -> bool:
    table, wanted = test.ref.table, absent.written.value
    is_named = bool(table and table.has_check_that_names(wanted))
    return is_named and not near_values(wanted, absent.candidates, only_as_written=True)


def _alternatives(frame: Frame, test: ValueTest) -> set[str]:
    """The values in its list, or beside it under OR or AND. Whoever writes two spellings has covered both."""
    parent = test.node.parent
    others = frame.query.once(_all_tests, frame) if isinstance(parent, exp.Connector) else []
    beside = [other for other in others if other.ref is test.ref and other.node.parent is parent]
    return {each.value for other in (test, *beside) for each in other.values}


def _all_tests(frame: Frame) -> list[ValueTest]:
    return list(value_tests(frame))


def _may_list_all(test: ValueTest, absent: Absent) -> bool:
    """Only categories, or the names in a lookup table."""
    values, ref = absent.candidates, test.ref
    if absent.rows is None or not 0 < len(values) <= FEW_VALUES or _has_no_near_values(test):
        return False
    if any(link.source.table and link.source.table.is_private(link.name) for link in ref.chain()):
        return False
    if any(len(value) > LONGEST_VALUE or private.looks_private(value) for value in values):
        return False
    name = words.split(ref.base.name)
    is_a_label = not _LABEL_WORDS.isdisjoint(name[-1:]) or bool(ref.table and name == words.split(ref.table.name))
    return absent.rows >= 2 * len(values) or is_a_label


def _matches_nothing(frame: Frame, test: ValueTest, absent: Sequence[Absent]) -> str:
    is_the_column = test.is_plain or test.is_of_elements or test.keys
    subject = test.ref.title if is_the_column else frame.text.shown(test.subject)
    values = listed([each.written.value[:LONGEST_VALUE] for each in absent])
    return f"{values} {'matches' if len(absent) == 1 else 'match'} nothing in {subject}"


def _minds_case(frame: Frame, test: ValueTest, absent: Absent) -> Fault:
    pattern = absent.written.value
    example = listed(matching(pattern, absent.candidates, ignore_case=True)[:1])
    evidence = "LIKE minds case." if _has_no_near_values(test) else f"LIKE minds case, and it holds {example}."
    operator = "NOT ILIKE" if test.node.args.get("negate") else "ILIKE"
    edit = frame.text.replace(test.node, f"{frame.text.of(test.subject)} {operator} {quote.shown(pattern)}")
    return Fault(Severity.CRITICAL, _matches_nothing(frame, test, [absent]), evidence, "Write ILIKE.", [edit])


def _is_written_otherwise(frame: Frame, test: ValueTest, absent: Absent, near: Sequence[str]) -> Fault:
    literal = absent.written.node
    edits = [frame.text.replace(literal, quote.shown(near[0]))] if literal and len(near) == 1 else []
    evidence = f"It holds {listed(near)}." if test.operator == "=" else f"It has values like {listed(near)}."
    return Fault(Severity.CRITICAL, _matches_nothing(frame, test, [absent]), evidence, edits=edits)
