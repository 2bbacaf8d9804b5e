"""The one verifier, and the state of the project that it judges."""
