"""Codex CLI: its events and its installer."""
