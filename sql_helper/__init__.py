"""A PostgreSQL server for the Model Context Protocol."""
