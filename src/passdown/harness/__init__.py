"""The harness: works through tasks in fresh sessions, and verifies each itself."""
