"""Runs the examples that each rule carries, through the real server."""

import re

import pytest

from sql_helper.answers.rules import all_rules, name_of


def examples(*kinds):
    return [
        pytest.param(sql, id=f"{name_of(rule)}-{kind}-{number}")
        for rule in all_rules()
        for kind in kinds
        for number, sql in enumerate(getattr(rule, kind, ()))
    ]


async def findings(server, sql):
    """Without those about speed."""
    reply = await server.call("review_sql", sql=sql)
    assert not reply.is_error, reply.text
    assert "left out" not in reply.status
    assert "not checked" not in reply.status
    found = re.findall(r"^(?:critical|warning|note): .*(?:\n  .*)*", reply.text, re.MULTILINE)
    return [finding for finding in found if "are read" not in finding]


async def warnings(server, sql):
    reply = await server.read(sql)
    assert not reply.is_error, reply.text
    assert "not checked" not in reply.status
    return reply.warnings


def is_a_read(sql):
    return not re.search("UPDATE|DELETE", sql)


@pytest.mark.parametrize("sql", examples("BAD", "BAD_IN_REVIEW"))
async def test_review_flags_bad_sql_and_any_fix_gives_other_rows(server, shop, sql):
    [finding] = await findings(server, sql)
    if fix := finding.partition("fix: ")[2]:
        before, after = [await shop.psql(f"BEGIN; {each}; ROLLBACK") for each in (sql, fix)]
        assert after != before or "arbitrary" in finding
        assert not await findings(server, fix)


@pytest.mark.parametrize("sql", [case for case in examples("BAD", "BAD_IN_A_READ") if is_a_read(case.values[0])])
async def test_a_read_of_bad_sql_warns(server, sql):
    assert len(await warnings(server, sql)) == 1


@pytest.mark.parametrize("sql", examples("GOOD", "BAD_IN_A_READ"))
async def test_review_passes_a_near_miss(server, sql):
    assert not await findings(server, sql)


@pytest.mark.parametrize("sql", [case for case in examples("GOOD", "BAD_IN_REVIEW") if is_a_read(case.values[0])])
async def test_a_read_of_a_near_miss_says_nothing(server, sql):
    assert not await warnings(server, sql)
