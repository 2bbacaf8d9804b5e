"""Where a task's files come from, and how a session's copy of them is prepared."""
