"""Write a suite from a project's own history."""
