"""After a run: read each task's work, and accept or reject it."""
