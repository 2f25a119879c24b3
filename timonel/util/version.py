"""The version number. It has a module of its own so that any other can import it."""

__version__ = "1.2.0"
