"""Runs the examples that each rule carries, through the real server."""

import re

import pytest

from sql_helper.features.review.rules import all_rules


def examples(kind):
    return [
        pytest.param(sql, id=f"{rule.__name__.rpartition('.')[2]}-{number}")
        for rule in all_rules()
        for number, sql in enumerate(getattr(rule, kind))
    ]


def findings(reply):
    """Without those about speed."""
    assert not reply.is_error, reply.text
    assert "left out" not in reply.status
    found = re.findall(r"^(?:critical|warning|note): .*(?:\n  .*)*", reply.text, re.MULTILINE)
    return [finding for finding in found if "are read" not in finding]


@pytest.mark.parametrize("sql", examples("BAD"))
async def test_bad_sql_is_flagged_and_its_fix_gives_other_rows(server, shop, sql):
    [finding] = findings(await server.call("review_sql", sql=sql))
    fix = finding.partition("fix: ")[2].replace("$1", "1")
    assert await shop.psql(f"BEGIN; {fix}; ROLLBACK") != await shop.psql(f"BEGIN; {sql}; ROLLBACK")
    assert not findings(await server.call("review_sql", sql=fix))


@pytest.mark.parametrize("sql", examples("GOOD"))
async def test_a_near_miss_is_not(server, sql):
    assert not findings(await server.call("review_sql", sql=sql))
