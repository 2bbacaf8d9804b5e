"""Putting hooks into each host, taking them out, and seeing whether they will fire."""
