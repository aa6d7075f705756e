"""What tables hold, by their statistics or a sample."""
