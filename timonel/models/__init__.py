"""Asking a language model: the one that a person lends, and the judge's endpoint."""
