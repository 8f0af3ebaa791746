"""The record of what the model has been shown, which is all that an answer may cite."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from sleuth.graph import Scope
from sleuth.query.rows import Found, Receipt, Run

Lines = defaultdict[str, set[int]]


@dataclass(frozen=True, slots=True)
class SeenReceipt:
    receipt: Receipt
    program: str = ""
    printed: str = ""
    """What that program printed, as the model saw it."""
    printed_from_cut: bool = False
    """It printed while it held a result that was cut, so a figure of its own may be too low."""


@dataclass(slots=True)
class Evidence:
    lines: Lines = field(default_factory=lambda: defaultdict(set))
    folded: Lines = field(default_factory=lambda: defaultdict(set))
    """Docstring lines left out of a scope that was otherwise shown."""
    receipts: dict[str, SeenReceipt] = field(default_factory=dict)
    runs: dict[str, Run] = field(default_factory=dict)
    """In the order that they ran. Each may rest on what an earlier one left in the lab."""
    commits: dict[str, str] = field(default_factory=dict)
    """By full hash, what was shown of each."""
    diffs: dict[str, str] = field(default_factory=dict)
    """The patches that programs asked for, which the judge reads with their commits."""
    _scopes: dict[str, Found] = field(default_factory=dict)
    _sought: set[str] = field(default_factory=set)

    def add_scope(self, scope: Scope, score: float, *, guess: bool = False) -> None:
        """A guess is a search hit, a matching line or a mere signature: only a candidate."""
        if not guess:
            self._sought.add(scope.id)
        if scope.id not in self._scopes or self._scopes[scope.id].score < score:
            self._scopes[scope.id] = Found(scope, score)

    @contextmanager
    def including(self, earlier: "Evidence") -> Iterator["Evidence"]:
        """For a while only: what is `earlier` may be cited, but this transcript lacks its text."""
        own = self.lines, self.folded, self.commits
        self.lines = _merged(self.lines, earlier.lines)
        self.folded = _merged(self.folded, earlier.folded)
        self.commits = earlier.commits | self.commits
        try:
            yield self
        finally:
            self.lines, self.folded, self.commits = own

    def forget_shown(self) -> None:
        for record in (self.lines, self.folded, self.receipts, self.commits):
            record.clear()

    def context(self, *, guesses: bool = True) -> list[Found]:
        """The scopes of all rounds, merged by id, best score first."""
        kept = (found for id, found in self._scopes.items() if guesses or id in self._sought)
        return sorted(kept, key=lambda found: -found.score)


def _merged(own: Lines, earlier: Lines) -> Lines:
    """In the order that the files were last shown."""
    merged = defaultdict(set, earlier)
    for path, lines in own.items():
        if lines:
            merged[path] = merged.pop(path, set()) | lines
    return merged
