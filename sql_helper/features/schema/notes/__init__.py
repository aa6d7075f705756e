"""The team's notes: a folder of Markdown and SQL files that says what its words mean, and which queries are proven."""
