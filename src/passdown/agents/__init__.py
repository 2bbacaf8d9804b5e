"""Start one agent session: a host's own program, one that speaks ACP, any command, or ours."""
