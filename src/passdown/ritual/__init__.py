"""Stand-up and wind-down: the one verifier, sessions, the briefing and sealing."""
