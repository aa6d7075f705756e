"""Measures the warnings on reads: `uv run python -m benchmarks.answers`.

The queries were written and judged right by a model that had not seen the checks, so they are model-labelled.
"""
