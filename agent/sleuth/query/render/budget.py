"""Decides which lines of which blocks fit a budget. No line is granted twice."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import zip_longest

from sleuth.query.corpus import Corpus
from sleuth.query.evidence import Evidence
from sleuth.query.render.blocks import Block

MAX_LINE_CHARS = 400
MARKER_CHARS = 30
_HEADING_CHARS = 24
_FIRST_HELPING = 1_200

Relevance = Callable[[Block, str], float]
"""Rates a block, given its text, from 0 to 1."""


class LineBudget:
    def __init__(self, corpus: Corpus, evidence: Evidence, *, is_opening: bool) -> None:
        self._corpus = corpus
        self._evidence = evidence
        self._is_opening = is_opening
        self._room = 0
        self._taken: dict[str, set[int]] = defaultdict(set)
        self.granted: dict[Block, set[int]] = {}

    def share(self, groups: Iterable[list[Block]], room: int, relevance: Relevance | None) -> None:
        """Every row gets its few lines in turn; then the room that is left goes by relevance."""
        self._room = room
        blocks = [block for turn in zip_longest(*groups) for block in turn if block]
        wants_source = sum(self._cost(p, p.rest) for p in blocks)
        kept_back = min(wants_source, self._room // 3)
        for block in sorted(blocks, key=lambda block: block.strength is not None):
            cost = len(block.file + block.title) + _HEADING_CHARS + self._cost(block, block.brief)
            cost += sum(len(text) + 80 * len(at) for text, _, at in block.remarks)
            if cost <= self._room - kept_back or not self.granted:
                self._room -= cost
                self.granted[block] = set()
                self._give(block, block.brief)

        def worth(block: Block) -> float:
            text = self._corpus.text(block.file, *block.span) if block.span else block.title
            return (block.strength or 0) + (relevance(block, text) if relevance else 0)

        asked = [block for block in self.granted if block.rest and block.strength is None]
        guessed = [block for block in self.granted if block.rest and block.strength is not None]
        for group in (asked, sorted(guessed, key=worth, reverse=True)):
            # Short scopes are whole before a long one gets more, and an outline that nobody asked
            # for gets no more.
            for limit in (_FIRST_HELPING, max(_FIRST_HELPING, self._room // 3), self._room):
                for block in group:
                    self._extend(block, min(limit, self._room))
                group = [block for block in group if not (block.outline and self._is_opening)]

    def unseen(self, block: Block, lines: Iterable[int]) -> list[int]:
        seen, taken = self._evidence.lines[block.file], self._taken[block.file]
        return [line for line in lines if line not in seen and line not in taken]

    def _cost(self, block: Block, lines: Iterable[int]) -> int:
        texts = self._corpus.lines(block.file) if block.file else []
        return sum(min(len(texts[n - 1]), MAX_LINE_CHARS) + 5 for n in self.unseen(block, lines))

    def _give(self, block: Block, lines: Iterable[int]) -> None:
        new = self.unseen(block, lines)
        self.granted[block].update(new)
        self._taken[block.file].update(new)

    def _extend(self, block: Block, limit: int) -> None:
        wanted, fitting, cost = self.unseen(block, block.rest), [], MARKER_CHARS
        for line in wanted:
            if cost + (more := self._cost(block, [line])) > limit:
                break
            fitting.append(line)
            cost += more
        if fitting and len(fitting) >= min(len(wanted), 8):
            self._room -= cost
            self._give(block, fitting)
