"""Turns the rules in instruction files into pending standards."""
