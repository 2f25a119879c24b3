"""Tells the person a thing once."""

from timonel.store.notices import Once as Once
