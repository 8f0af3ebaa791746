"""Runs a repository's own code, in a container, for those who ask for it."""
