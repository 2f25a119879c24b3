"""The release, apart from the public names so that any module can import it."""

__version__ = "1.2.0.dev0"
