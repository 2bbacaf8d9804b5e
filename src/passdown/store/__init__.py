"""What passdown remembers on this machine, and where."""
