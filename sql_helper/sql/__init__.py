"""SQL as text. No I/O."""
