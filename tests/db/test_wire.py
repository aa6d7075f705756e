import random
import struct

import pytest

from sql_helper.db.wire import LARGEST_MESSAGE, PIECE, Filter


class Ends:
    """Both neighbours of the filter: it records what asyncpg would be given, and whether the socket was closed."""

    def __init__(self):
        self.packets, self.aborted = [], False

    def data_received(self, data):
        self.packets.append(data)

    def abort(self):
        self.aborted = True


def frame(kind, body):
    return kind + struct.pack("!I", len(body) + 4) + body


def messages(stream):
    position = 0
    while position < len(stream):
        end = position + 1 + struct.unpack_from("!I", stream, position + 1)[0]
        yield stream[position : position + 1], stream[position + 5 : end]
        position = end


@pytest.mark.parametrize("seed", range(25))
def test_however_the_stream_is_split_only_notices_and_the_end_of_a_long_error_go(seed):
    generator = random.Random(seed)
    sizes = [0, 1, 7, 300, PIECE - 5, PIECE - 4, PIECE - 3, 5 * PIECE]
    sent = [
        (generator.choice([b"d", b"d", b"N", b"D"]), generator.randbytes(generator.choice(sizes))) for _ in range(20)
    ]
    sent += [(b"E", b"C22P02\0M" + "界".encode() * PIECE + b"\0\0"), (b"Z", b"I")]
    stream, ends = b"".join(frame(*message) for message in sent), Ends()
    wire, position = Filter(ends, ends), 0
    while position < len(stream):
        size, before = generator.choice([1, 3, 5, 4000, PIECE]), len(ends.packets)
        wire.data_received(stream[position : position + size])
        assert len(ends.packets) <= before + 1
        position += size
    *received, (_, error), last = messages(b"".join(ends.packets))
    for kind in b"d", b"D":
        assert b"".join(body for k, body in received if k == kind) == b"".join(body for k, body in sent if k == kind)
    assert max(len(body) for kind, body in received if kind == b"d") <= 2 * PIECE
    assert b"N" not in dict(received)
    assert error.decode().startswith("C22P02\0M界")
    assert error.decode().endswith("界\0\0")
    assert len(error) <= PIECE
    assert last == (b"Z", b"I")


def test_any_other_giant_message_ends_the_connection():
    ends = Ends()
    Filter(ends, ends).data_received(b"D" + struct.pack("!I", LARGEST_MESSAGE + 1))
    assert ends.aborted


async def test_a_giant_plan_is_an_error_and_the_next_call_works(server):
    assert (await server.read("EXPLAIN VERBOSE SELECT repeat('x', 20000000)")).code == "too_large"
    assert (await server.read("SELECT 1")).rows == [["1"]]
