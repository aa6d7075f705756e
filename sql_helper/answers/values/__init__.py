"""Text values that match nothing: where a statement has them, how to look for them, and what to say."""
