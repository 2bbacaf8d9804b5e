"""The guard: one pure decision over an action."""
