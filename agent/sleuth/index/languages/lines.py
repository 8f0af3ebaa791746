"""Positions in a text that is read without a grammar."""

import re
from bisect import bisect_left


class Lines:
    def __init__(self, text: str) -> None:
        self._ends = [match.start() for match in re.finditer("\n", text)]

    def at(self, offset: int) -> int:
        """The number of the line that holds this character."""
        return bisect_left(self._ends, offset) + 1


def blanked(text: str) -> str:
    """The same lines with nothing in them."""
    return re.sub(r"[^\n]+", " ", text)
