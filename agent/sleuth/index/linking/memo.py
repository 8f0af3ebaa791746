"""Remembers answers, and what each one read, without letting the order of questions matter.

An answer that met no cycle is the same wherever it is asked, so all files share it. One that
met a cycle depends on where the cycle was entered, so it lasts only while one file is linked.
Thus a file's links are the same whether it is linked alone or after all the others.

An answer points at the answers that it used, and does not copy their reads: in a language that
infers much, those copies would be most of the linker's memory.
"""

from collections.abc import Hashable, Sequence
from functools import partial
from itertools import chain
from operator import attrgetter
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
    """While its question is open, it is what a cycle comes to."""

    values: Values = ()
    marks: Marks = frozenset({CYCLE})
    """Its own, and those of all that it rests on."""
    is_shared: bool = False
    height: int = 0
    reads: "Sequence[Read | Answer]" = ()


Question = tuple[Any, ...]
_FEW = 12
"""Among so many reads, the repeats are not worth looking for."""
_reads_of, _is_answer = attrgetter("reads"), partial(type.__instancecheck__, Answer)


class TooDeepError(Exception):
    """The question is given up."""


class Memo:
    def __init__(self) -> None:
        self.reads: list[Read | Answer] = []
        """What the question now being answered has read."""
        self.answers: dict[Question, Answer] = {}
        self._private: list[tuple[Question, Answer | None]] = []
        """The questions whose answers last until the next start, each with any that it hides."""
        self.marks = NO_MARKS
        """Those of the question now being answered."""
        self._varies: Hashable = CYCLE
        self.depth = 0
        self._deepest = 0

    def start(self, varies: Hashable = CYCLE) -> None:
        """Begins a file. No answer with the mark `varies` is shared until the next start."""
        while self._private:
            self._restore(*self._private.pop())
        self.marks = NO_MARKS
        self._varies = varies

    def take_reads(self) -> set[Read]:
        """All that the questions since the last call have read, or that their answers rest on."""
        found: set[Any] = set(self.reads)
        self.reads = []
        answers = level = set(filter(_is_answer, found))
        while level:
            below = set(chain.from_iterable(map(_reads_of, level))) - found
            found |= below
            level = set(filter(_is_answer, below))
            answers |= level
        return found - answers

    def ask(self, *question: Any) -> Values:
        """The result of calling the first argument with the rest."""
        answer = self.answers.get(question)
        if answer is None:
            return self._answer(question, None)
        if marks := answer.marks:
            if answer.is_shared and self._varies in marks:
                return self._answer(question, answer)
            self.marks |= marks
            if not answer.height:
                return ()
        self.reads.append(answer)
        height = answer.height + self.depth
        if height > self._deepest:
            self._deepest = height
        if height > MAX_DEPTH:
            raise TooDeepError
        return answer.values

    def _answer(self, question: Question, hidden: Answer | None) -> Values:
        depth = self.depth
        if depth >= MAX_DEPTH:
            raise TooDeepError
        answer = self.answers[question] = Answer()
        outer, outer_marks, deepest = self.reads, self.marks, self._deepest
        outer.append(answer)
        reads = answer.reads = self.reads = []
        self.marks = NO_MARKS
        self.depth = self._deepest = depth + 1
        try:
            values: Values = question[0](*question[1:])
        except TooDeepError:
            self._restore(question, hidden)
            raise
        finally:
            self.depth, self.reads, marks = depth, outer, self.marks
            if outer_marks:
                self.marks = marks | outer_marks if marks else outer_marks
        answer.values, answer.marks, answer.height = values, marks, self._deepest - depth
        answer.reads = tuple(reads if len(reads) <= _FEW else set(reads))
        if deepest > self._deepest:
            self._deepest = deepest
        if marks and (CYCLE in marks or self._varies in marks):
            self._private.append((question, hidden))
        else:
            answer.is_shared = True
        return values

    def _restore(self, question: Question, hidden: Answer | None) -> None:
        if hidden is None:
            self.answers.pop(question, None)
        else:
            self.answers[question] = hidden
