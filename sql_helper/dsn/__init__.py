"""Connection strings: where to connect, with the password kept apart from anything that is shown."""

from sql_helper.dsn.target import Host, JumpHost, Target, parse

__all__ = ["Host", "JumpHost", "Target", "parse"]
