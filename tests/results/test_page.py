import math
import random
import re

import pytest

from sql_helper.db.rows import TextRows
from sql_helper.jobs.spool import Quota, Spool
from sql_helper.results import copy_text
from sql_helper.results.copy_text import Column
from sql_helper.results.page import KeptRows, page


@pytest.mark.parametrize("seed", range(12))
async def test_pages_fit_the_cap_and_cut_only_a_row_that_cannot(seed):
    generator = random.Random(seed)
    cap = generator.choice([1000, 3000, 24000])
    columns = [Column(f"c{n}", "text") for n in range(generator.randint(1, 5))]

    def cell():
        length = generator.choice([0, 1, 5, 40, 40, 300, cap // 3, 40_000 * (generator.random() < 0.2)])
        return "".join(generator.choices("a界😀\\\t\n", k=7)) * length

    rows = [copy_text.line(cell() for _ in columns) for _ in range(60)]
    stream = "".join(row + "\n" for row in rows).encode()
    spool = Spool(Quota(math.inf, 1 << 30, ""), cap, lambda _: None)
    while stream:
        size = generator.choice([1, 100, 70_000])
        await spool.add(TextRows(stream[:size], stream[:size].count(b"\n")))
        stream = stream[size:]
    await spool.seal()
    offset = 0
    while offset < len(rows):
        max_rows = generator.choice([1, 3, 100])
        reply = page(KeptRows(columns, spool.rows), await spool.read(offset, max_rows, cap), offset, "id", cap)
        status, _, body = reply.render().partition("\n\n")
        shown = body.split("\n")[1:]
        assert len(reply.render().encode()) <= cap
        assert 1 <= len(shown) == reply.rows <= max_rows
        if "cut" in status:
            assert len(rows[offset].encode()) > cap - 150
            for part, whole in zip(shown[0].split("\t"), rows[offset].split("\t"), strict=True):
                assert part == whole or (part.endswith("…") and whole.startswith(part[:-1]))
                assert re.fullmatch(r"(?:[^\\]|\\[\\tn])*+", part)
        else:
            assert shown == rows[offset : offset + len(shown)]
        offset += len(shown)
        assert (f"offset={offset})" in status) == (offset < len(rows))
    spool.close()
