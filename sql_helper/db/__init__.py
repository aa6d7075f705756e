"""Connections, and what is sent over them. The only package that imports asyncpg.

A *flight* is several queries that are sent together, and so take one round trip.

From the socket up: `wire` carries bytes, `incoming` cuts them into messages, `pipeline` matches those to queries,
`session` wraps queries in a transaction, and `pool` lends out sessions.
"""
