"""What the store keeps of each session."""
