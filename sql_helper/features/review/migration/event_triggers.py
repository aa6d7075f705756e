"""The event triggers that DDL may fire. They can refuse it, or do anything else."""

from sql_helper.features.review.migration.effects import Effects, Work
from sql_helper.features.review.migration.model import EventTrigger
from sql_helper.sql import quote

_VERBS_THAT_FIRE = {"create", "alter", "drop", "comment", "grant", "revoke", "refresh", "reindex", "security", "import"}


def check(effects: Effects, verb: str, words: set[str]) -> None:
    """`verb` is the first of the statement's `words`."""
    if verb not in _VERBS_THAT_FIRE:
        return
    for trigger in effects.schema.event_triggers:
        if _may_fire(trigger, effects, verb, words):
            effects.not_checked(f"what the event trigger {quote.identifier(trigger.name)} does")


def _may_fire(trigger: EventTrigger, effects: Effects, verb: str, words: set[str]) -> bool:
    if trigger.event == "sql_drop" and "drop" not in words:
        return False
    if trigger.event == "table_rewrite" and not any(Work.REWRITE in work for work in effects.work.values()):
        return False
    # A tag is the statement's verb and noun, such as CREATE TABLE.
    tags = [tag.lower().split() for tag in trigger.tags]
    return not tags or any(tag[0] == verb and words.issuperset(tag) for tag in tags)
