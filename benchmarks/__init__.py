"""Times sql-helper beside other PostgreSQL MCP servers. Run `uv run python -m benchmarks --help`."""
