"""A note's rule, compiled and matched against what a tool call would do."""
