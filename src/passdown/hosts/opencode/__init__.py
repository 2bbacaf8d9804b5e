"""OpenCode, both major versions."""
