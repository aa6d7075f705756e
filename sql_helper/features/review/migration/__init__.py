"""What DDL would do to the live tables."""
