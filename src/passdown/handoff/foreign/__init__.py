"""Handoffs that were written another way: find them, and guess what their parts mean."""
