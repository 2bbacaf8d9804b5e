"""A session from stand-up to its end, and the briefing that opens it."""
