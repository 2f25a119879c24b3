"""Reads a shell line without running any of it."""
