"""Names the code that fills an index, so that another version's index is rebuilt."""

from unicodedata import unidata_version

FACTS_VERSION = 35
"""Raise it when scopes, facts, what is kept in memory, or the rules of linking change."""
READER_VERSION = 3
"""Raise it when a file that did not change would be skipped, masked or divided differently."""

# What counts as a word depends on Python's Unicode tables.
CONTENT_VERSION = f"{READER_VERSION}/{FACTS_VERSION}/{unidata_version}"
