"""What a lesson is, how it changes, and how it is stored."""
