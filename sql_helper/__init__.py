"""A PostgreSQL server for the Model Context Protocol."""

__version__ = "0.1.0"

OLDEST_VERSION = 14
"""Of PostgreSQL."""
