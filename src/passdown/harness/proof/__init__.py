"""What makes a task done, and what a person should know of its work."""
