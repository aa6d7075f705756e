"""Finding tables, and saying what they hold and how they join."""
