"""OpenCode, and Timonel's plugin for it."""
