"""Gemini CLI: its events and its installer."""
