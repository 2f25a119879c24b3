"""The stop gate: what the turn really changed, and the project's checks."""
