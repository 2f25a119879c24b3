"""When a rule applies, and what it needs. Each condition is a class here, listed in `registry`."""
