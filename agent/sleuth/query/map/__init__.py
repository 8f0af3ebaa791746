"""The map of a repository: its components, and how they fit together."""
