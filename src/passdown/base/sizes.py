"""The unit that limits are stated in."""

MEGABYTE = 1024 * 1024
