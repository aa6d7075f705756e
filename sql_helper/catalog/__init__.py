"""What PostgreSQL's catalogs say."""
