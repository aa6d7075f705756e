"""Connections, and what is sent over them. The only package that imports asyncpg.

From the socket up: `wire` carries bytes, `incoming` cuts them into messages, `pipeline` matches those to queries,
`session` wraps queries in a transaction, and `pool` lends out sessions.
"""
