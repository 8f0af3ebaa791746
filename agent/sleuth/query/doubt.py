"""How much reason there is to doubt that a test takes a step, in points that add up along a way.

The points were fitted to traces of test suites: see `eval/graph/traced.py`.
"""

import re
from collections.abc import Iterable, Sequence

from sleuth.graph import Scope, split_lines
from sleuth.store.protocol import Snapshot

USUALLY = 1
SOMETIMES = 3
SELDOM = 8
UNSEEN = 12
"""For a class that the test is not seen to use, but that an import or a container may build."""

LIKELY = 7
"""A way with no more doubt than this counts, whatever other ways there are."""
MARGIN = 5
"""So does one with no more than this over the least doubtful way of any test."""

_RARE = re.compile(
    r"(?:\}\s*)?(?:elif|elsif|else ?if|case|when|except|catch|rescue|raise|throw)\b(?! ?[=.,])"
)
_CHOICE = re.compile(r"(?:switch|match)\b(?! ?[=.,])")
"""What stands under it is rare, but its own subject is not."""
_BRANCH = re.compile(r"(?:\}\s*)?(?:if|else|unless)\b")
_LOOP = re.compile(r"(?:async )?(?:for|foreach|while)\b")
_NO_STATEMENT = re.compile(r"$|\{$|#|//|[)\]}](?!\s*(?:else|catch))")


class Branches:
    """The doubt that a line runs once its function does, by the statements that it stands under.

    These are told by indentation and by their first word, which serves every language alike.
    """

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._lines: dict[str, list[str]] = {}
        self._doubts: dict[str, list[int]] = {}

    def load(self, scopes: Iterable[Scope]) -> None:
        if files := {scope.file for scope in scopes if _has_branches(scope)} - self._lines.keys():
            self._lines |= {f: split_lines(text) for f, text in self._snapshot.texts(files).items()}

    def doubt(self, scope: Scope, line: int) -> int:
        if not _has_branches(scope) or not scope.start_line <= line <= scope.end_line:
            return 0
        if scope.id not in self._doubts:
            lines = self._lines.get(scope.file, [])[scope.start_line - 1 : scope.end_line]
            self._doubts[scope.id] = doubts_of(lines)
        doubts, at = self._doubts[scope.id], line - scope.start_line
        return doubts[at] if at < len(doubts) else 0


def _has_branches(scope: Scope) -> bool:
    """A test is written to run all its lines."""
    return scope.kind in ("function", "method") and not scope.is_test


def doubts_of(lines: Sequence[str]) -> list[int]:
    """For each line. Two branches count, one loop, and one statement that seldom runs."""
    around: list[tuple[int, int, bool, bool]] = [(-1, 0, False, False)]
    doubts = []
    for line in lines:
        text = line.strip()
        is_statement = not _NO_STATEMENT.match(text)
        indent = len(line) - len(line.lstrip())
        while is_statement and around[-1][0] >= indent:
            around.pop()
        _, branches, is_looped, is_rare = around[-1]
        is_chosen = is_statement and bool(_RARE.match(text))
        is_rare |= is_chosen
        doubts.append(min(branches, 2) * SOMETIMES + is_looped * USUALLY + is_rare * SELDOM)
        if is_statement:
            branches += not is_chosen and bool(_BRANCH.match(text))
            is_looped |= bool(_LOOP.match(text))
            around.append((indent, branches, is_looped, is_rare or bool(_CHOICE.match(text))))
    return doubts
