"""Remembers answers, and what each one read, without letting the order of questions matter.

An answer that met no cycle is the same wherever it is asked, so all files share it. One that
met a cycle depends on where the cycle was entered, so it lasts only while one file is linked.
Thus a file's links are the same whether it is linked alone or after all the others.

An answer points at the answers that it used, and does not copy their reads: in a language that
infers much, those copies would be most of the linker's memory.
"""

from collections.abc import Hashable
from typing import Any, Final

from sleuth.index.linking.fingerprints import Read, digest
from sleuth.index.linking.values import Values

MAX_DEPTH: Final = 60
"""A question takes up to twelve of Python's thousand frames."""
Marks = frozenset[Hashable]
"""What keeps an answer from holding everywhere: a cycle, or what is passed to a parameter."""
NO_MARKS: Final[Marks] = frozenset()
CYCLE: Final = object()
_FEW: Final = 12
"""Among so many reads, the repeats are not worth looking for."""
_IN_CYCLE: Final[Marks] = frozenset({CYCLE})


class Answer:
    """While its question is open, it is what a cycle comes to."""

    __slots__ = ("digests", "height", "is_shared", "marks", "reads", "taken", "used", "values")

    def __init__(self) -> None:
        self.values: Values = ()
        self.marks = _IN_CYCLE
        """Its own, and those of all that it rests on."""
        self.is_shared = False
        self.height = 0
        self.reads: list[Read | Answer] | None = None
        """Until `settle` divides them into the next two."""
        self.digests: tuple[int, ...] = ()
        self.used: tuple[Answer, ...] = ()
        self.taken = 0
        """The last call of `take_reads` that came by."""

    def settle(self, reads: "list[Read | Answer]") -> None:
        digests: list[int] = []
        used: list[Answer] = []
        for read in reads if len(reads) <= _FEW else list(set(reads)):
            if isinstance(read, Answer):
                used.append(read)
            else:
                digests.append(digest(read))
        self.reads, self.digests, self.used = None, tuple(digests), tuple(used)


Question = tuple[Any, ...]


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
        self._takings = 0

    def start(self, varies: Hashable = CYCLE) -> None:
        """Begins a file. No answer with the mark `varies` is shared until the next start."""
        while self._private:
            self._restore(*self._private.pop())
        self.marks = NO_MARKS
        self._varies = varies

    def take_reads(self, file: str) -> set[int]:
        """The digests of all that was read since the last call, or that the answers used rest on.

        What a file reads of itself may be left out, as a file that changes is linked anyway.
        """
        self._takings += 1
        top = Answer()
        top.reads = [read for read in self.reads if isinstance(read, Answer) or read[0] != file]
        self.reads = []
        found: set[int] = set()
        waiting = [top]
        while waiting:
            answer = waiting.pop()
            if answer.reads is not None:
                answer.settle(answer.reads)
            found.update(answer.digests)
            for used in answer.used:
                if used.taken != self._takings:
                    used.taken = self._takings
                    waiting.append(used)
        return found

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
        answer.reads = self.reads = []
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
