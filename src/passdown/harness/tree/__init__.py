"""The working tree during a run: who owns its changes, and how they are put down."""
