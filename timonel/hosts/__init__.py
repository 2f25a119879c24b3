"""What Timonel knows of each agent host. A host is one folder, and one line in `registry`."""
