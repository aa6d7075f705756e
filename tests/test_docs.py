import re
from pathlib import Path

import pytest

from sql_helper.answers.rules import all_rules, name_of
from sql_helper.errors import Code
from sql_helper.server import reference
from sql_helper.sql.tokens import tokenize
from sql_helper.sql.uses import backslashes

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def test_the_tool_reference_is_current():
    assert page("tools.md") == reference.page()


def test_every_error_code_and_review_rule_is_documented():
    assert [code for code in Code if f"`{code}`" not in page("replies.md")] == []
    assert [rule for rule in all_rules() if f"`{name_of(rule)}`" not in page("answers.md")] == []


def test_no_query_of_ours_depends_on_how_plain_strings_are_read():
    files = [path for path in (ROOT / "sql_helper").rglob("*.sql") if path.parent.name not in ("demo", "role")]
    assert [path for path in files if backslashes(tokenize(path.read_text(encoding="utf-8")))] == []


async def test_the_readmes_first_example_is_the_servers_own_reply(server):
    sql, shown = re.search(r'sql="(.*)"\)\n\n([^`]*)\n```', PAGES[0].read_text(encoding="utf-8")).groups()
    reply = await server.read(sql)
    assert reply.warnings
    assert reply.text.split() == shown.split()


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [path.name for path in PAGES[1:] if f"(docs/{path.name})" not in readme] == []


@pytest.mark.parametrize("path", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda path: path.name)
def test_links_lead_to_headings(path):
    for name, anchor in re.findall(r"\]\(([\w/]+\.md)?#([\w-]+)\)", path.read_text(encoding="utf-8")):
        text = (path.parent / name if name else path).read_text(encoding="utf-8")
        headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
        assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_and_named_files_exist(path):
    text = path.read_text(encoding="utf-8")
    links = [path.parent / link for link in re.findall(r"\]\((?!https?:|#)([^)#]+)", text)]
    files = [ROOT / name for name in re.findall(r"`((?:sql_helper|tests|benchmarks|scripts)/[\w/]+\.py)`", text)]
    assert [target for target in links + files if not target.exists()] == []
