"""Index advice beside Postgres MCP Pro's: `python -m benchmarks.indexes`. docs/indexes.md has the method."""
