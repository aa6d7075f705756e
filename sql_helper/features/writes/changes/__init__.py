"""What a write does to each row: recorded as it runs, or forecast without running it, and shown as a preview."""
