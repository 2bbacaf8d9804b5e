"""The guard: from an action to a decision. It changes nothing."""
