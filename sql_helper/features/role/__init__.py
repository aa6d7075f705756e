"""The SQL for a least-privilege role."""
