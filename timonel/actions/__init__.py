"""The one analysis of a tool call: which files it would change, and which commands it would run."""
