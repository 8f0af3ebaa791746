"""Writes results as text that fits a budget."""
