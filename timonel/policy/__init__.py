"""Which lessons and settings are in force in a folder, and why the others are not."""
