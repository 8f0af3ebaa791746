"""The one path of a question, from any front to the research loop and into the saved state."""
