"""Answer a host's events."""
