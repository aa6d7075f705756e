"""Plans, and the indexes that would make them cheaper. Reviews and diagnosis share this.

`planning.py` gets the plans, and `advice.py` shows the whole way from those to a set of indexes.
"""
