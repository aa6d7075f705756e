"""Finds what makes a query's answer wrong, for every read and for review_sql.

`reads.py` runs a read with its check. `check.py` has the steps: parse, apply the `rules/`, look at the data if a rule
asks. Only `analysis.py`, and what it imports, loads sqlglot.
"""
