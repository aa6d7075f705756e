"""The outcome of one check."""

from enum import StrEnum
from typing import NamedTuple

from sql_helper.errors import Error


class Level(StrEnum):
    OK = "ok"
    WARN = "warn"
    FAIL = "FAIL"


class Diagnostic(NamedTuple):
    level: Level
    topic: str
    text: str
    fix: str = ""

    def of(self, owner: str) -> "Diagnostic":
        return self._replace(topic=f"[{owner}] {self.topic}")


def ok(topic: str, text: str) -> Diagnostic:
    return Diagnostic(Level.OK, topic, text)


def warn(topic: str, text: str, fix: str) -> Diagnostic:
    return Diagnostic(Level.WARN, topic, text, fix)


def fail(topic: str, text: str, fix: str) -> Diagnostic:
    return Diagnostic(Level.FAIL, topic, text, fix)


def from_error(topic: str, error: Error, usual_fix: str) -> Diagnostic:
    text = "\n".join(filter(None, [error.message, error.detail, error.hint]))
    return fail(topic, text, for_a_person(error.next_step or usual_fix))


def for_a_person(advice: str) -> str:
    """An error's next step is worded for a model that has made a call."""
    return advice.replace(", then send the call again", "")
