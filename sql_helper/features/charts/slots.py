"""Gives a month or a number that has no row its place among the labels, so that bars and cells do not close up."""

from calendar import monthrange
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple

from sql_helper.features.charts.places import SECOND, number, without_offset
from sql_helper.features.charts.steps import grid_of_moments

_MOST_SLOTS = 120
_YEARS = range(1900, 2100)
# As PostgreSQL or to_char() writes a period. %q, which strftime() lacks, is the quarter.
_FORMS = (
    *("%Y-%m-%d %H:%M:%S", "%Y-%m-%d %H:%M", "%H:%M:%S", "%H:%M", "%Y-%m-%d", "%Y%m%d", "%Y-%m", "%Y%m"),
    *("%b %Y", "%B %Y", "%b", "%B", "%Y", "%Y-Q%q", "%Y Q%q", "%YQ%q", "Q%q %Y", "%G-W%V", "%G-%V"),
)


class Slots(NamedTuple):
    labels: list[str]
    missing: int = 0
    """How many steps have no row. They are among the labels, if there is room."""
    has_room: bool = True


class _Scale(NamedTuple):
    steps: dict[str, int]
    """For each label, how many steps it is from the least."""
    later: Callable[[str, int], str]
    """The label so many steps after another."""


def are_periods(labels: list[str]) -> bool:
    return _form_of(labels) is not None


def slots_for(labels: list[str], *, are_numbers: bool) -> Slots:
    """Labels that are not in rising or falling order are a ranking, from which nothing is missing."""
    placed = [label for label in labels if label != "NULL"]
    if len(placed) < 3:
        return Slots(labels)
    scale = _scale_of_numbers(placed) if are_numbers else _scale_of_periods(placed)
    if not scale:
        return Slots(labels)
    steps = list(scale.steps.values())
    is_falling = steps[0] > steps[-1]
    if steps != sorted(set(steps), reverse=is_falling):
        return Slots(labels)
    missing = max(steps) + 1 - len(steps)
    if len(labels) + missing > _MOST_SLOTS:
        return Slots(labels, missing, has_room=False)
    rising = placed[::-1] if is_falling else placed
    filled = [rising[0]]
    for before, after in pairwise(rising):
        filled += [scale.later(before, count) for count in range(1, scale.steps[after] - scale.steps[before])]
        filled.append(after)
    if is_falling:
        filled.reverse()
    if "NULL" in labels:
        filled.insert(0 if labels[0] == "NULL" else len(filled), "NULL")
    return Slots(filled, missing)


def _scale_of_numbers(labels: list[str]) -> _Scale | None:
    """Such as hours, or the starts of bins."""
    if any(number(label) is None for label in labels):
        return None
    numbers = {label: Decimal(label) for label in labels}
    step = _common_step(list(numbers.values()))
    if not step:
        return None
    least = min(numbers.values())
    steps = {label: int((value - least) / step) for label, value in numbers.items()}
    return _Scale(steps, lambda label, count: str(numbers[label] + count * step))


def _scale_of_periods(labels: list[str]) -> _Scale | None:
    form = _form_of(labels)
    if not form:
        return None
    moments = {label: _read(label, form) for label in labels}
    grid = grid_of_moments({label: moment.timestamp() * SECOND for label, moment in moments.items()})
    step = grid.step or _common_step([Decimal(place) for place in grid.positions.values()])
    if not step:
        return None

    def later(label: str, count: int) -> str:
        distance = count * int(step)
        if grid.is_in_months:
            return _write(_months_later(moments[label], distance), form)
        return _write(moments[label] + timedelta(milliseconds=distance), form)

    least = min(grid.positions.values())
    return _Scale({label: int(place - least) // int(step) for label, place in grid.positions.items()}, later)


def _common_step(values: list[Decimal]) -> Decimal | None:
    """At least half of the steps must have a row, or the values are mere codes or readings at odd times."""
    apart = [after - before for before, after in pairwise(sorted(values))]
    step = median_low(apart)
    if sum(apart) >= 2 * len(values) * step or any(distance % step for distance in apart):
        return None
    return step


def _form_of(labels: list[str]) -> str | None:
    placed = [label for label in labels if label != "NULL"]
    for form in _FORMS:
        if placed and all(_has_form(label, form) for label in placed):
            return form
    return None


def _has_form(label: str, form: str) -> bool:
    try:
        moment = _read(label, form)
    except ValueError:
        return False
    return moment.year in _YEARS and _write(moment, form) == without_offset(label)


def _read(label: str, form: str) -> datetime:
    text = without_offset(label)
    if "%V" in form:  # a week is read as its Monday
        text, form = f"{text} 1", f"{form} %u"
    moment = datetime.strptime(text, form.replace("%q", "%m")).replace(tzinfo=UTC)
    return moment.replace(month=3 * moment.month) if "%q" in form else moment


def _write(moment: datetime, form: str) -> str:
    return moment.strftime(form.replace("%q", str(moment.month // 3)))


def _months_later(moment: datetime, months: int) -> datetime:
    """The last day of a month stays the last."""
    years, month = divmod(moment.month - 1 + months, 12)
    year, month = moment.year + years, month + 1
    last_day = monthrange(year, month)[1]
    is_last_day = (moment + timedelta(days=1)).day == 1
    return moment.replace(year, month, last_day if is_last_day else min(moment.day, last_day))
