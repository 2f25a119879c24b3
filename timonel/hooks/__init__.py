"""The door for a host's events: the server's `hook` tool and `timonel hook`."""
