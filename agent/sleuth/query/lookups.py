"""Runs the requests that leave a receipt."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from itertools import count

from sleuth.graph import EntryKind, Scope
from sleuth.query import plans
from sleuth.query.bounds import Deadline, QueryError
from sleuth.query.combined import without_label
from sleuth.query.corpus import Corpus
from sleuth.query.describe import describe, filter_words
from sleuth.query.engine import PlanRun, SearchDefaults
from sleuth.query.history import History
from sleuth.query.mentions import mentions
from sleuth.query.overview import overview
from sleuth.query.reach import shortest_chain
from sleuth.query.rows import Change, EntryPoint, Notes, Receipt, Row
from sleuth.query.search import WORDS_ONLY, Regime
from sleuth.query.text import grep, listed, read
from sleuth.store.protocol import Selection


class Lookups:
    """The queries of one question, numbered from `q1`."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus
        self.receipts: dict[str, Receipt] = {}
        self.regime: Regime | None = None
        """That of the latest search."""
        self.warnings: list[str] = []
        """What searches had to do without, which the user must hear of too."""
        self.search_defaults = SearchDefaults()
        self._semantic = corpus.trees.by_label[""].semantic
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
            notes=list(dict.fromkeys(map(_for_a_receipt, notes))),
            total_is_exact=notes.total_is_exact,
            deferred=notes.deferred,
            filter_words=filter_words(request),
        )
        self.receipts[receipt.id] = receipt
        return receipt

    def _rows(
        self, request: plans.Lookup, run: PlanRun, clock: Deadline
    ) -> tuple[str, Sequence[Row], int | None]:
        """What is counted, the rows, and the total where it is not their number."""
        notes = run.notes
        match request:
            case plans.Scopes():
                return "scope", run.results(request.plan), None
            case plans.CallPath():
                start, ends = _scopes(run, request.source), _scopes(run, request.target)
                snapshot = _holding(run, request.source, start).snapshot
                return "scope", shortest_chain(snapshot, start, ends, clock, notes), None
            case plans.Mentions():
                scopes = _scopes(run, request.plan)
                corpus = _holding(run, request.plan, scopes)
                return "line", mentions(corpus, scopes, clock, notes), None
            case plans.Head():
                with self.corpus.trees.reaching_out(clock) as surroundings:
                    return "commit", [surroundings.head()], None
        corpus = run.corpus_for(request.tree)
        match request:
            case plans.History():
                return "commit", self._changes(request, corpus, run, clock), None
            case plans.Grep():
                return "line", *grep(corpus.naming(listed(request.file)), request, clock, notes)
            case plans.Read():
                return "excerpt", [read(corpus.naming([request.file]), request)], None
            case plans.Files():
                return "file", corpus.naming(listed(request.glob)).paths(request.glob), None
            case plans.Overview():
                return "overview", [overview(corpus)], None
            case plans.Entries():
                return "entry", _entries(corpus, request.kind, notes), None
            case plans.Imports():
                corpus = corpus.naming(listed(request.file))
                paths = corpus.paths(request.file) if request.file else None
                if paths == []:
                    raise QueryError(corpus.explain_absent(request.file or ""))
                return "import", corpus.snapshot.imports(paths), None

    def history_of(self, label: str) -> History:
        tree = self.corpus.trees.by_label[label]
        return History(Corpus(tree.snapshot) if label else self.corpus.within(("",)), tree.log)

    def _changes(
        self, request: plans.History, corpus: Corpus, run: PlanRun, clock: Deadline
    ) -> list[Change]:
        label, file = corpus.trees.split(corpus.qualified(request.file or ""))
        target: str | list[Scope] | None = file or None
        if request.plan:
            scopes = [scope for scope in _scopes(run, request.plan) if scope.file]
            labels = {corpus.trees.split(scope.file)[0] for scope in scopes} or {label}
            if len(labels) > 1:
                raise QueryError("history() takes the scopes of one repository or revision.")
            label = labels.pop()
            target = [without_label(label, scope) for scope in scopes]
        changes = self.history_of(label).changes(
            target, request.limit, clock, run.notes, rev=request.rev, name=request.name
        )
        if len(changes) == request.limit:
            run.notes.cut()
        return [replace(change, tree=label) for change in changes]


def _for_a_receipt(note: str) -> str:
    """Why the embedding model is missing is for the user, who is told once, by `warnings`."""
    return f"{WORDS_ONLY}." if note.startswith(WORDS_ONLY) else note


def _scopes(run: PlanRun, plan: plans.Plan) -> list[Scope]:
    return [found.scope for found in run.results(plan)]


def _holding(run: PlanRun, plan: plans.Plan, scopes: list[Scope]) -> Corpus:
    return run.corpus_for(plan.tree).reaching(scope.file for scope in scopes if scope.file)


def _entries(corpus: Corpus, kind: EntryKind | None, notes: Notes) -> list[EntryPoint]:
    """The application's first, and then those that its tests register."""
    entries = [entry for entry in corpus.snapshot.entries() if kind in (None, entry.kind)]
    entries.sort(key=lambda entry: corpus.files[entry.file].is_test)
    ids = {entry.handler for entry in entries if entry.handler}
    handlers = {scope.id: scope for scope in corpus.snapshot.find(Selection(ids=ids))}
    if in_tests := sum(corpus.files[entry.file].is_test for entry in entries):
        notes.append(f"Of these, tests register {in_tests}.")
    notes.append("An entry of a framework that has no rules here is missing.")
    return [EntryPoint(entry, handlers.get(entry.handler or "")) for entry in entries]
