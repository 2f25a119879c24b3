"""How a correction becomes a lesson, and how a person decides on it."""
