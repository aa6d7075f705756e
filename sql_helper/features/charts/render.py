"""A program that reads a specification and writes a PNG.

The renderer embeds a JavaScript engine. In a process of its own it blocks no other call, can be stopped at once, and
gives its memory back.
"""

import json
import struct
import sys
import zlib

import vl_convert

_MOST_BYTES = 200_000
_SCALES = 1.5, 1, 0.75, 0.5, 0.3
_SIGNATURE_BYTES = 8
_CHUNK_HEAD = struct.Struct("!I4s")
_CHECKSUM = struct.Struct("!I")


def main() -> None:
    svg = vl_convert.vegalite_to_svg(json.load(sys.stdin.buffer), allowed_base_urls=[])
    for scale in _SCALES:
        png = vl_convert.svg_to_png(svg, scale=scale)
        if len(png) >= _MOST_BYTES:
            png = _compressed_again(png)
        if len(png) < _MOST_BYTES:
            sys.stdout.buffer.write(png)
            return
    sys.exit("the chart is too large at every scale")


def _compressed_again(png: bytes) -> bytes:
    """The renderer compresses for speed, and a dense chart would have to shrink until its labels could not be read."""
    head, pixels = png[:_SIGNATURE_BYTES], b""
    position = _SIGNATURE_BYTES
    while position < len(png):
        length, kind = _CHUNK_HEAD.unpack_from(png, position)
        start = position + _CHUNK_HEAD.size
        body = png[start : start + length]
        if kind == b"IDAT":
            pixels += body
        elif kind != b"IEND":
            head += _chunk(kind, body)
        position = start + length + _CHECKSUM.size
    return head + _chunk(b"IDAT", zlib.compress(zlib.decompress(pixels))) + _chunk(b"IEND", b"")


def _chunk(kind: bytes, body: bytes) -> bytes:
    return _CHUNK_HEAD.pack(len(body), kind) + body + _CHECKSUM.pack(zlib.crc32(kind + body))


if __name__ == "__main__":
    main()
