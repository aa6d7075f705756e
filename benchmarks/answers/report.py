"""The two rates beside their goals, as Markdown, and the cases behind them."""

from collections.abc import Iterator, Sequence
from textwrap import indent

from benchmarks.answers.database import LeftOut
from benchmarks.answers.mutants import Kind
from benchmarks.answers.schemas import SCHEMAS
from benchmarks.answers.trial import Answer, Results

MOST_FALSE_ALARMS = 0.01
FEWEST_CAUGHT = 0.85

_HEADINGS = ["Queries", "`warning:`", "`not checked:`", "Refused"]


def summary(results: Results) -> str:
    right_rows = [["all", *_cells(results.right)], *_rows_by_schema(results.right)]
    mutant_rows = [["all", *_cells(results.mutants)], *_rows_by_schema(results.mutants)]
    for kind in Kind:
        mutant_rows.append([kind, *_cells([answer for answer in results.mutants if answer.kind == kind])])
    left_out_rows = [[kind, *(str(results.left_out.count((kind, reason))) for reason in LeftOut)] for kind in Kind]
    return "\n\n".join(
        [
            _table(["Right queries", *_HEADINGS], right_rows),
            _table(["Mutants that change the rows", *_HEADINGS], mutant_rows),
            _table(["Mutants left out", *LeftOut], left_out_rows),
            f"Right queries with a warning: {_warned(results.right):.1%} (goal: at most {MOST_FALSE_ALARMS:.0%})\n"
            f"Mutants with a warning: {_warned(results.mutants):.1%} (goal: at least {FEWEST_CAUGHT:.0%})",
        ]
    )


def goals_met(results: Results) -> bool:
    return _warned(results.right) <= MOST_FALSE_ALARMS and _warned(results.mutants) >= FEWEST_CAUGHT


def cases(results: Results) -> Iterator[str]:
    for answer in results.right:
        if answer.warned:
            yield _case("FALSE ALARM", answer)
        elif answer.refused:
            yield _case("REFUSED", answer)
        elif answer.not_checked:
            yield _case("NOT CHECKED", answer)
    for answer in results.mutants:
        if not answer.warned:
            yield _case(f"MISSED {answer.kind}", answer)


def _case(title: str, answer: Answer) -> str:
    status = indent("\n".join(answer.status), "  > ")
    return f"{title} ({answer.schema}): {answer.question}\n{indent(answer.sql, '    ')}\n{status}\n"


def _warned(answers: Sequence[Answer]) -> float:
    return sum(answer.warned for answer in answers) / len(answers)


def _rows_by_schema(answers: Sequence[Answer]) -> Iterator[list[str]]:
    for schema in SCHEMAS:
        yield [schema.name, *_cells([answer for answer in answers if answer.schema == schema.name])]


def _cells(answers: Sequence[Answer]) -> list[str]:
    warned = sum(answer.warned for answer in answers)
    not_checked = sum(answer.not_checked for answer in answers)
    refused = sum(answer.refused for answer in answers)
    return [str(len(answers)), _share(warned, len(answers)), _share(not_checked, len(answers)), str(refused)]


def _share(part: int, whole: int) -> str:
    return f"{part} ({part / whole:.1%})" if whole else "0"


def _table(headings: list[str], rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(headings, *rows, strict=True)]
    rule = ["-" * width for width in widths]
    lines = [" | ".join(map(str.ljust, row, widths)) for row in [headings, rule, *rows]]
    return "\n".join(f"| {line} |" for line in lines)
