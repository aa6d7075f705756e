"""The HTTP transports, for a team that shares one server."""
