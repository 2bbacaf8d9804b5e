"""Start one agent session: a host's own program, one that speaks ACP, or any command."""
