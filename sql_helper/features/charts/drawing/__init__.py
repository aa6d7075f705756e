"""A chart as a Vega-Lite specification. Text from the database is only ever a value in it, never a field or an expression."""
