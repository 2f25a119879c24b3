"""What a rule can match. A matcher is one module here, and one line in `registry`."""
