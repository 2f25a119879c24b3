"""GitHub Copilot CLI: its events and its installer."""
