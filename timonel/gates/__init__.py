"""The gates that run before the model generates."""
