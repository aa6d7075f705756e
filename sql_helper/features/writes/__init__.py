"""Writes that happen once for each key."""
