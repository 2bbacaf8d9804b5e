"""Plain types with no I/O. Nothing is imported here, because the hook loads single modules."""
