"""Tasks: their progress, and the checks that prove them."""
