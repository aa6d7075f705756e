"""Whole results, to a file."""
