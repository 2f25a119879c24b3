"""A model that applies the standards that no rule expresses."""
