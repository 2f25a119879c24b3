"""What Timonel knows of English, Spanish and Portuguese: every word list, phrase and stemmer."""
