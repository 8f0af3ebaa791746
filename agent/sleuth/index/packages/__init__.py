"""Finds a repository's installed dependencies by reading files. Nothing is run or downloaded."""
