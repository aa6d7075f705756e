"""The messages that asyncpg lacks: cutting the stream, and turning rows into text."""

import random
import struct

import pytest

from sql_helper.db import messages, records
from sql_helper.db.incoming import LONG_ROW, LONGEST_MESSAGE, Splitter
from sql_helper.results import copy_text
from sql_helper.results.copy_text import Column


def frame(kind, body):
    return kind + struct.pack("!I", len(body) + 4) + body


def data_row(cells):
    encoded = [None if cell is None else cell.encode() for cell in cells]
    parts = [struct.pack("!i", -1) if cell is None else struct.pack("!i", len(cell)) + cell for cell in encoded]
    return frame(b"D", struct.pack("!H", len(cells)) + b"".join(parts))


def split(stream, generator):
    splitter, position = Splitter(), 0
    while position < len(stream):
        size = generator.choice([1, 3, 5, 4000, LONG_ROW])
        splitter.feed(stream[position : position + size])
        position += size
    return list(splitter.messages)


@pytest.mark.parametrize("seed", range(25))
def test_however_the_stream_is_split_only_the_end_of_a_long_error_goes(seed):
    generator = random.Random(seed)
    width, is_copy = generator.choice([1, 2, 5]), seed % 2

    def cell():
        length = generator.choice([0, 1, 7, 300, LONG_ROW - 11, LONG_ROW - 10, 3 * LONG_ROW])
        return generator.choice([None, "x" * length, "界\\N\t\n\x01,;" * (length // 11)])

    rows = [[cell() for _ in range(width)] for _ in range(12)]
    lines = [copy_text.line(row).encode() + b"\n" for row in rows]
    stream = b""
    for row, line in zip(rows, lines, strict=True):
        stream += frame(b"d", line) if is_copy else data_row(row)
        stream += frame(b"N", b"Mbetween rows\0\0") * generator.randint(0, 1)
    stream += frame(b"E", b"C22P02\0M" + "界".encode() * LONGEST_MESSAGE + b"\0\0") + frame(b"Z", b"I")

    *received, (_, error), last = split(stream, generator)
    batches = [body for kind, body in received if kind == messages.DATA_ROW]
    assert b"".join(batch.text() for batch in batches) == b"".join(lines)
    assert sum(batch.row_count for batch in batches) == len(rows)
    assert max(len(batch.data) for batch in batches) <= 4 * LONG_ROW
    assert {body for kind, body in received if kind != messages.DATA_ROW} <= {b"Mbetween rows\0\0"}
    assert len(error) <= LONGEST_MESSAGE
    assert messages.fields(error)["C"] == "22P02"
    assert last == (messages.READY, b"I")


def test_any_span_of_a_batch_is_the_same_text():
    rows = [[str(n), None, "a\tb" * n] for n in range(6)]
    lines = [copy_text.line(row).encode() + b"\n" for row in rows]
    for stream in b"".join(map(data_row, rows)), b"".join(frame(b"d", line) for line in lines):
        splitter = Splitter()
        splitter.feed(stream)
        [(_, batch)] = splitter.messages
        for start in range(7):
            assert batch.first(start).data == b"" or batch.first(start).text() == b"".join(lines[:start])
            for stop in range(start, 9):
                assert batch.text(start, stop) == b"".join(lines[start:stop])


async def test_our_own_values_come_back_as_they_went(db):
    texts = ["", "NULL", None, 'a "b", {c}', "\\", " 界\n"]
    [[array]] = await db.psql(f"SELECT $array${records.as_text(texts)}$array$::text[]")
    row = copy_text.line([array, "[0:1]={1,-2}", "t", None]) + "\n"
    columns = [Column("texts", "", 1009), Column("numbers", "", 1005), Column("yes", "", 16), Column("none", "", 23)]
    [record] = records.decode(columns, row.encode())
    assert record == (texts, [1, -2], True, None)
    assert record["numbers"] == [1, -2]


async def test_a_giant_plan_is_cut_or_refused_and_the_next_call_works(server):
    giant = "SELECT repeat('x', 20000000)"
    first = await server.read(f"EXPLAIN VERBOSE {giant}")
    assert "cut" in (await server.call("get_query_result", **first.next_call)).status
    assert (await server.call("review_sql", sql=giant)).code == "too_large"
    assert (await server.read("SELECT 1")).rows == [["1"]]
