"""undo_write: takes a committed write back, whole or not at all."""
