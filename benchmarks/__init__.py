"""Speed, measured on an installed copy. Run with `make bench`."""
