"""OpenCode: the plugin that we put in it, that plugin's events, and its installer."""
