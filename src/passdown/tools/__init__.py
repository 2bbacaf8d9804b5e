"""The tools that a project declares, and their fingerprints."""
