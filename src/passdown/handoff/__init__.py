"""The handoff file, its seal, and the register."""
