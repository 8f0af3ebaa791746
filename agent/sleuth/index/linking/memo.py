"""Remembers answers, and what each one read, without letting the order of questions matter.

An answer that met no cycle is the same wherever it is asked, so all files share it. One that
met a cycle depends on where the cycle was entered, so it lasts only while one file is linked.
Thus a file's links are the same whether it is linked alone or after all the others.

An answer points at the answers that it used, and does not copy their reads: in a language that
infers much, those copies would be most of the linker's memory.
"""

from collections.abc import Callable, Hashable, Iterable
from typing import Any

from msgspec import Struct

from sleuth.index.linking.values import Values

Read = tuple[str, ...]
"""Names one stored thing that can change. See `fingerprints`."""

MAX_DEPTH = 60
"""A question takes up to twelve of Python's thousand frames."""
Marks = frozenset[Hashable]
"""What keeps an answer from holding everywhere: a cycle, or what is passed to a parameter."""
NO_MARKS: Marks = frozenset()
CYCLE = object()


class Answer(Struct, eq=False, gc=False):
    values: Values
    reads: "tuple[Read | Answer, ...]"
    marks: Marks
    """Its own, and those of all that it rests on."""
    height: int


Reads = set[Read | Answer]
_UNFINISHED = Answer((), (), frozenset({CYCLE}), 0)


def underlying(reads: Iterable[Read | Answer]) -> list[Read]:
    """Each read that these rest on, once."""
    found: list[Read] = []
    seen = level = set(reads)
    while level:
        below: Reads = set()
        for read in level:
            if isinstance(read, tuple):
                found.append(read)
            else:
                below.update(read.reads)
        level = below - seen
        seen |= level
    return found


class TooDeepError(Exception):
    """The question is given up."""


class Memo:
    def __init__(self) -> None:
        self.reads: Reads = set()
        """What the question now being answered has read."""
        self.shared: dict[tuple[Any, ...], Answer] = {}
        self._private: dict[tuple[Any, ...], Answer] = {}
        self.marks = NO_MARKS
        """Those of the question now being answered."""
        self._varies: Hashable = CYCLE
        self.depth = 0
        self._deepest = 0

    def start(self, varies: Hashable = CYCLE) -> None:
        """Begins a file. No answer with the mark `varies` is shared until the next start."""
        self.reads = set()
        self.marks = NO_MARKS
        self._private = {}
        self._varies = varies

    def ask(self, *question: Any) -> Values:
        """The result of calling the first argument with the rest."""
        answer = self._private.get(question)
        if answer is None:
            answer = self.shared.get(question)
            if answer is None or (answer.marks and self._varies in answer.marks):
                return self._answer(question)
        self.reads.add(answer)
        if answer.marks:
            self.marks |= answer.marks
        height = answer.height + self.depth
        if height > self._deepest:
            self._deepest = height
        if height > MAX_DEPTH:
            raise TooDeepError
        return answer.values

    def _answer(self, question: tuple[Any, ...]) -> Values:
        depth, deepest, outer = self.depth, self._deepest, self.reads
        if depth >= MAX_DEPTH:
            raise TooDeepError
        private = self._private
        private[question] = _UNFINISHED
        reads = self.reads = set()
        outer_marks, self.marks = self.marks, NO_MARKS
        self.depth = self._deepest = depth + 1
        compute: Callable[..., Values] = question[0]
        try:
            values = compute(*question[1:])
        except TooDeepError:
            outer |= reads
            raise
        finally:
            del private[question]
            self.reads = outer
            self.depth = depth
            marks = self.marks
            if outer_marks:
                self.marks = marks | outer_marks if marks else outer_marks
        reached = self._deepest
        if deepest > reached:
            self._deepest = deepest
        answer = Answer(values, tuple(reads), marks, reached - depth)
        outer.add(answer)
        if marks and (CYCLE in marks or self._varies in marks):
            private[question] = answer
        else:
            self.shared[question] = answer
        return values
