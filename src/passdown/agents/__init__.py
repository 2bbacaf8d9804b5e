"""Start one agent session: a host's own program, or any command."""
