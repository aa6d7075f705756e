"""Plain text that every layer needs: its words, near names, and amounts. No I/O."""
