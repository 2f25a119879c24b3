"""When a rule applies, and what it needs. A condition is one module here, and one line in `registry`."""
