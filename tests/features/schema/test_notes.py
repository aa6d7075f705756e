import pytest

from tests.support.client import serve

CHURN = "# Churn\nA café customer has churned after 90 days – with no row in `payments`.\n"
QUERIES = """-- Takings for each department
SELECT category, sum(revenue) FROM monthly_revenue GROUP BY 1;

-- Whales: the largest spenders
SELECT customer_id FROM orders;
"""


@pytest.fixture
async def noted(shop, tmp_path):
    async with serve(shop.url, notes_dir=tmp_path / "notes") as server:
        (tmp_path / "notes").mkdir()
        yield server, tmp_path / "notes"


async def search(server, question):
    return (await server.call("search_schema", search=question)).text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
async def test_a_note_is_shown_and_lifts_its_tables_however_it_was_saved(noted, encoding):
    server, folder = noted
    (folder / "Terms.MD").write_bytes(CHURN.replace("\n", "\r\n").encode(encoding))
    body = (await search(server, "how many have churned?")).partition("\n\n")[2].split("\n")
    assert body[:3] == ["note Terms.MD (by the team):", *(f"  {line}" for line in CHURN.splitlines())]
    assert {line.split()[0] for line in body[3:4]} == {"payments"}


async def test_only_the_part_that_matches_is_shown_and_an_edit_shows_at_once(noted):
    server, folder = noted
    (folder / "sales").mkdir()
    (folder / "sales/proven.sql").write_text(QUERIES)
    terms = [f"- **Term{n}**: something else altogether, at some length" for n in range(40)]
    (folder / "glossary.md").write_text("\n".join(["# Glossary", *terms, "- **Basket**: the lines of one order"]))
    assert "Takings" not in await search(server, "who are our whales?")
    assert "sales/proven.sql (by the team):\n  -- Whales" in await search(server, "who are our whales?")
    text = await search(server, "average basket")
    assert "the lines of one order" in text
    assert "Term1" not in text
    assert "note " not in await search(server, "which products have a colour?")
    (folder / "glossary.md").write_text("Basket: one checkout")
    assert "one checkout" in await search(server, "average basket")
    assert "Takings" in await search(server, "sales/proven.sql")


async def test_a_long_note_keeps_the_reply_small_and_a_bad_file_is_named(noted):
    server, folder = noted
    (folder / "long.sql").write_text("-- Cohorts\nSELECT " + "customer_id,\n" * 3000 + "1 FROM customers")
    (folder / "picture.md").write_bytes(bytes(range(256)) * 9)
    text = await search(server, "customer cohorts")
    assert len(text.encode()) <= 5000
    assert 'all of a note: search_schema(search="long.sql")' in text
    assert "not checked: the note picture.md: it is not text" in text
    assert "\ncustomers " in text


async def test_notes_are_resources(noted):
    server, folder = noted
    (folder / "my terms.md").write_text(CHURN, encoding="utf-8")
    (folder.parent / "outside.md").write_text("private")
    listed = (await server.request("resources/list", {}))["result"]["resources"]
    [uri] = [resource["uri"] for resource in listed if "/notes/" in resource["uri"]]
    assert CHURN in (await server.request("resources/read", {"uri": uri}))["result"]["contents"][0]["text"]
    assert "error" in await server.request("resources/read", {"uri": "postgres://default/notes/..%2Foutside.md"})


async def test_a_saved_note_is_marked_and_only_the_models_own_is_replaced(noted):
    server, folder = noted

    async def save(name, text="A whale has spent over 900."):
        return await server.call("save_note", name=name, text=text)

    assert (await save("whale")).text.startswith("saved whale.md")
    assert "whale.md (saved by a model, unchecked):\n  A whale" in await search(server, "whales")
    assert (await save("whale", "A whale has spent over 800.")).text.startswith("replaced")
    edited = (folder / "whale.md").read_text().replace("800", "700")
    (folder / "whale.md").write_text(edited)
    (folder / "team.sql").write_text("SELECT 1")
    (folder / "link.md").symlink_to(folder.parent / "elsewhere.md")
    assert [(await save(name)).code for name in ("whale", "team.sql", "link")] == ["file_exists"] * 3
    assert {(await save(name)).code for name in ("../up", "/top", "a\\b", ".hidden", "con", " ")} == {
        "invalid_argument"
    }
    assert (folder / "whale.md").read_text() == edited
    assert [path.name for path in folder.parent.iterdir()] == ["notes"]


async def test_save_note_is_listed_only_with_a_folder(server):
    assert "save_note" not in str(await server.request("tools/list", {}))


async def test_a_part_keeps_the_headings_and_the_table_header_above_it(noted):
    server, folder = noted
    (folder / "a.md").write_text(
        "# Words\n## Churn\n### Meaning\nNo order lately.\n## Whale\n### Meaning\nSpends much.\n"
    )
    rows = "".join(f"| filler{n} | nothing of note |\n" for n in range(40))
    (folder / "b.md").write_text(f"| Code | Sense |\n|---|---|\n{rows}| GMV | gross takings |\n")
    (folder / "c.sql").write_text("-- Backlog\nSELECT 'a\n\nb'; -- approved\n\n-- Dunning\nSELECT 2;\n")
    churn = await search(server, "What is our churn?")
    assert "## Churn\n  ### Meaning\n  No order lately." in churn
    assert "Whale" not in churn
    assert "| Code | Sense |\n  |---|---|\n  | GMV |" in await search(server, "GMV")
    backlog = await search(server, "backlog")
    assert "'a\n  \n  b'" in backlog
    assert "Dunning" not in backlog
