"""Connections and transactions. The only package that imports asyncpg."""
