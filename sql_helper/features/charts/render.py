"""A program that reads a specification and writes a PNG.

The renderer embeds a JavaScript engine. In a process of its own it blocks no other call, can be stopped at once, and
gives its memory back.
"""

import json
import sys

import vl_convert

MOST_BYTES = 200_000

if __name__ == "__main__":
    svg = vl_convert.vegalite_to_svg(json.load(sys.stdin.buffer), allowed_base_urls=[])
    attempts = (vl_convert.svg_to_png(svg, scale=scale) for scale in (1.5, 1, 0.75, 0.5, 0.3))
    sys.stdout.buffer.write(next(png for png in attempts if len(png) < MOST_BYTES))
