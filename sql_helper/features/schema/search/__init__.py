"""search_schema: from a question, as it was asked, to the tables and notes that it needs."""
