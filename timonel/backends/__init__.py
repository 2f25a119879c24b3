"""The back ends that the gates consult."""
