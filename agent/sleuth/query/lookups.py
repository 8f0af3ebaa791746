"""Runs the requests that leave a receipt."""

from collections.abc import Sequence
from copy import copy
from itertools import count
from typing import TYPE_CHECKING

from sleuth.graph import Scope
from sleuth.index.commits import CommitLog
from sleuth.query import plans
from sleuth.query.bounds import Deadline, QueryError
from sleuth.query.corpus import Corpus
from sleuth.query.describe import describe, filter_words
from sleuth.query.engine import PlanRun, SearchDefaults
from sleuth.query.history import History
from sleuth.query.overview import overview
from sleuth.query.reach import shortest_chain
from sleuth.query.rows import Receipt, Row
from sleuth.query.search import Regime
from sleuth.query.text import grep, read

if TYPE_CHECKING:
    from sleuth.search.semantic import Semantic


class Lookups:
    """The queries of one question, numbered from `q1`."""

    def __init__(self, corpus: Corpus, semantic: "Semantic | None", log: CommitLog | None) -> None:
        self.history = History(corpus, log)
        self.corpus = corpus
        self.receipts: dict[str, Receipt] = {}
        self.regime: Regime | None = None
        """That of the latest search."""
        self.warnings: list[str] = []
        """What searches had to do without, which the user must hear of too."""
        self.search_defaults = SearchDefaults()
        self._semantic = semantic
        self.numbered_after(0)

    def numbered_after(self, number: int) -> None:
        self._earlier = number
        self._numbers = count(number + 1)

    def fork(self, nth: int, of: int) -> "Lookups":
        """For one of several that work at once. Its numbers do not depend on who is quicker."""
        other = copy(self)
        other._numbers = count(self.last_number + 1 + nth, of)
        return other

    def next_id(self) -> str:
        return f"q{next(self._numbers)}"

    @property
    def last_number(self) -> int:
        return max((int(id[1:]) for id in self.receipts), default=self._earlier)

    def run(self, request: plans.Lookup, clock: Deadline, id: str | None = None) -> Receipt:
        run = PlanRun(self.corpus, self._semantic, clock, self.search_defaults)
        unit, rows, total = self._rows(request, run, clock)
        notes = run.notes
        if run.ranked:
            self.regime = run.ranked.regime
            self.warnings += run.ranked.notes
        total = len(rows) if total is None else total
        if total > plans.MAX_ROWS and not getattr(request, "count_only", False):
            notes.append(f"Only the first {plans.MAX_ROWS} were returned.")
        receipt = Receipt(
            id=id or self.next_id(),
            plan=describe(request),
            unit=unit,
            total=total,
            rows=list(rows[: plans.MAX_ROWS]),
            notes=list(dict.fromkeys(notes)),
            runners_up=run.ranked.runners_up if run.ranked else [],
            total_is_exact=notes.total_is_exact,
            filter_words=filter_words(request),
        )
        self.receipts[receipt.id] = receipt
        return receipt

    def _rows(
        self, request: plans.Lookup, run: PlanRun, clock: Deadline
    ) -> tuple[str, Sequence[Row], int | None]:
        """What is counted, the rows, and the total where it is not their number."""
        corpus, notes = self.corpus, run.notes
        match request:
            case plans.Scopes():
                return "scope", run.results(request.plan), None
            case plans.CallPath():
                start = _scopes(run, request.source)
                ends = _scopes(run, request.target)
                return "scope", shortest_chain(corpus.snapshot, start, ends, clock, notes), None
            case plans.History():
                target = _scopes(run, request.plan) if request.plan else request.file
                changes = self.history.changes(target, request.limit, clock, notes)
                if len(changes) == request.limit:
                    notes.cut()
                return "commit", changes, None
            case plans.Grep():
                return "line", *grep(corpus, request, clock, notes)
            case plans.Read():
                return "excerpt", [read(corpus, request)], None
            case plans.Files():
                return "file", corpus.paths(request.glob), None
            case plans.Overview():
                return "overview", [overview(corpus)], None
            case plans.Imports():
                paths = corpus.paths(request.file) if request.file else None
                if paths == []:
                    raise QueryError(corpus.explain_absent(request.file or ""))
                return "import", corpus.snapshot.imports(paths), None


def _scopes(run: PlanRun, plan: plans.Plan) -> list[Scope]:
    return [found.scope for found in run.results(plan)]
