"""The user's project: git, its revision, settings, tools and the store."""
