"""Bring another tool's handoff or task list into the project."""
