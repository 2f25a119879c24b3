"""Rules: read from a note once, and evaluated against actions by one engine."""
