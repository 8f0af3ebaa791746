"""Decides which lines of which blocks fit a budget."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from itertools import pairwise, zip_longest

from sleuth.query.corpus import Corpus
from sleuth.query.evidence import Evidence
from sleuth.query.render.blocks import Block

MAX_LINE_CHARS = 400
MARKER_CHARS = 30
BEST_HITS = 3
SHORT_GAP = 5
_HEADING_CHARS = 24
_SHORT_SCOPE = 1_200
_LONG_HIT_LINES = 150
_REPEATED_LINES = 120
_REREAD_LINES = 30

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
        guessed.sort(key=worth, reverse=True)
        self._give_whole(asked, _SHORT_SCOPE)
        self._give_whole(asked, self._room)
        self._give_parts(asked)
        self._give_hits(guessed)
        bodies = [block for block in (*asked, *guessed) if not block.outline]
        self._corpus.load_scopes(block.file for block in bodies if self._was_seen(block))
        for block in bodies:
            if self._was_seen(block):
                self._repeat_seen(block)
            if self.granted[block] - set(block.brief):
                self._close_gaps(block)

    def unseen(self, block: Block, lines: Iterable[int]) -> list[int]:
        seen, taken = self._evidence.lines[block.file], self._taken[block.file]
        return [line for line in lines if line not in seen and line not in taken]

    def _cost(self, block: Block, lines: Iterable[int]) -> int:
        return self._length(block, self.unseen(block, lines))

    def _length(self, block: Block, lines: Iterable[int]) -> int:
        texts = self._corpus.lines(block.file) if block.file else []
        return sum(min(len(texts[n - 1]), MAX_LINE_CHARS) + 5 for n in lines)

    def _give(self, block: Block, lines: Iterable[int]) -> None:
        new = self.unseen(block, lines)
        self.granted[block].update(new)
        self._taken[block.file].update(new)

    def _give_hits(self, hits: list[Block]) -> None:
        """The start of a search hit tells little, so fewer are shown, and those whole."""
        bodies = [block for block in hits if not block.outline]
        for block in bodies[:BEST_HITS]:
            if len(block.rest) <= _LONG_HIT_LINES:
                self._give_whole([block], self._room)
        for block in bodies[:1]:
            self._extend(block, self._room * 2 // 3)
        if self._is_opening:  # few answers use its later hits, and a program can ask for them
            bodies = bodies[:BEST_HITS]
        self._give_whole(bodies, _SHORT_SCOPE)
        self._give_whole(bodies, self._room)
        self._give_parts(hits[:BEST_HITS])

    def _give_whole(self, blocks: list[Block], limit: int) -> None:
        for block in blocks:
            if (cost := self._cost(block, block.rest)) <= min(limit, self._room):
                self._room -= cost
                self._give(block, block.rest)

    def _give_parts(self, blocks: list[Block]) -> None:
        """A little of each, and then more, except of an outline that nobody asked for."""
        for limit in (_SHORT_SCOPE, max(_SHORT_SCOPE, self._room // 3), self._room):
            for block in blocks:
                self._extend(block, min(limit, self._room))
            blocks = [block for block in blocks if not (block.outline and self._is_opening)]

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

    def _was_seen(self, block: Block) -> bool:
        """Whether some of its lines are shown elsewhere."""
        others = {*block.brief, *block.rest} - self.granted[block]
        return bool(block.span) and len(self.unseen(block, others)) < len(others)

    def _repeat_seen(self, block: Block) -> None:
        """A definition that is partly new reads in one piece, if there is room to say it again."""
        granted, wanted = self.granted[block], {*block.brief, *block.rest}
        if not block.title and not granted and len(wanted) <= _REREAD_LINES:
            self._add(block, wanted)  # whoever reads a few lines again wants to see them
        for scope in self._corpus.scopes_in(block.file):
            lines = range(scope.start_line, scope.end_line + 1)
            if scope.kind in ("function", "method", "variable") and self._any_written(
                block, granted, lines
            ):
                again = wanted.intersection(lines) - granted
                is_seen = 0 < len(again) <= _REPEATED_LINES and not self.unseen(block, again)
                if is_seen and not self._is_inside_another(block, again):
                    self._add(block, again)

    def _is_inside_another(self, block: Block, lines: set[int]) -> bool:
        """As a method's body is, when its class is shown beside it."""
        return self.granted[block] <= set(block.brief) and any(
            other.span and other.file == block.file and lines <= given
            for other, given in self.granted.items()
        )

    def _close_gaps(self, block: Block) -> None:
        """A few lines between two things that were shown would keep them from being one range."""
        granted = self.granted[block]
        beside = (b for b in self.granted if b.file == block.file and not b.outline)
        visible = self._evidence.lines[block.file].union(*(self.granted[b] for b in beside))
        for above, below in pairwise(sorted(visible)):
            gap = range(above + 1, below)
            if 0 < len(gap) <= SHORT_GAP and not granted.isdisjoint((above, below)):
                self._add(block, gap)

    def _any_written(self, block: Block, granted: set[int], lines: range) -> bool:
        texts = self._corpus.lines(block.file)
        return any(texts[line - 1].strip() for line in granted if line in lines)

    def _add(self, block: Block, lines: Collection[int]) -> None:
        """All or none, whether or not they have been seen."""
        if (cost := self._length(block, lines)) <= self._room:
            self._room -= cost
            self.granted[block].update(lines)
            self._taken[block.file].update(lines)
