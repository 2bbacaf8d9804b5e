"""The agent programs: their events in, our replies out, and installation."""
