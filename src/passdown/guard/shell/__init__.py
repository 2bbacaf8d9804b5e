"""Read a shell command line for what it is known to do. Nothing is run."""
