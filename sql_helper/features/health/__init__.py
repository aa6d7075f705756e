"""Saying why the database is slow, and what is about to go wrong."""
