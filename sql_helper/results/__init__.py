"""Rows and replies as text. No I/O."""
