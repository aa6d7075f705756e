"""find_value: which tables and columns hold a value, and how they spell it."""
