"""Reviews SQL against the live database, and changes nothing."""
