"""Hermes Agent, and Timonel's plugin for it."""
