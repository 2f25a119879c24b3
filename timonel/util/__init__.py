"""Small helpers that know nothing of Timonel's features."""
