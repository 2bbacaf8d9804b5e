"""Everything that writes the handoff or the register."""
