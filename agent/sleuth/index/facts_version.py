"""Apart from the parsers and the linker, so that checking an index's version loads neither."""

FACTS_VERSION = 14
"""Raise it when scopes, facts, what is kept in memory, or the rules of linking change."""
