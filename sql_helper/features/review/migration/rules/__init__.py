"""What PostgreSQL does for each statement. A rule records the effects and changes the model to match."""
