"""Errors and text helpers, with no I/O. Nothing is imported here: the hook loads single modules."""
