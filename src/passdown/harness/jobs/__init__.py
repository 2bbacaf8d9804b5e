"""Make a scratch worktree as good as the user's own checkout, and prove that it is."""
