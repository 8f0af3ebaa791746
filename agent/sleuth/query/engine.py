"""Runs a plan's steps against a snapshot."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING

from pydantic import JsonValue

from sleuth.graph import Scope
from sleuth.query import plans
from sleuth.query.bounds import Deadline, QueryError
from sleuth.query.caveats import caveats, looks_unused
from sleuth.query.clipping import clip
from sleuth.query.combined import CombinedSnapshot, with_label
from sleuth.query.corpus import Corpus
from sleuth.query.external import external_by_id, find_external, is_external
from sleuth.query.filters import Condition, admitted, select
from sleuth.query.naming import find_named
from sleuth.query.rows import Found, Notes
from sleuth.query.search import Ranked, search
from sleuth.query.tested import tests_reaching
from sleuth.query.text import scope_at
from sleuth.query.traversal import RELATIONS, USES, Walk
from sleuth.store.protocol import Selection

if TYPE_CHECKING:
    from sleuth.search.semantic import Semantic

MAX_DEFINITIONS = 20

State = list[Found] | tuple[Condition, ...]
"""The results so far, or conditions on all scopes that no step has needed to list yet."""


@dataclass(frozen=True, slots=True)
class SearchDefaults:
    """What a request asks of all its searches. Mode and alpha serve one that names neither."""

    mode: plans.SearchMode = "hybrid"
    alpha: float | None = None
    filters: Mapping[str, JsonValue] = field(default_factory=dict)
    by_file: bool = False
    """Rank files, by the best scope of each, and not the scopes that answer."""


class PlanRun:
    """One run of one plan. `notes` gathers what was cut, guessed or left unresolved."""

    def __init__(
        self,
        corpus: Corpus,
        semantic: "Semantic | None",
        clock: Deadline,
        defaults: SearchDefaults | None = None,
    ) -> None:
        self._defaults = defaults or SearchDefaults()
        self._corpus = corpus
        self._semantic = semantic
        self._clock = clock
        self.notes = Notes()
        self.ranked: Ranked | None = None

    def corpus_for(self, tree: str | None) -> Corpus:
        return self._noted(self._corpus.within(self._corpus.trees.labels(tree)))

    def _noted(self, corpus: Corpus) -> Corpus:
        self.notes += [n for label in corpus.labels for n in corpus.trees.by_label[label].notes]
        return corpus

    def results(self, plan: plans.Plan) -> list[Found]:
        corpus = self.corpus_for(plan.tree)
        state: State = () if plan.start is None else self._start(plan.start, corpus)
        for step in self._clock.each(_filters_before_search(plan.steps)):
            if isinstance(state, list):  # a step may have led into another tree
                corpus = corpus.reaching(found.scope.file for found in state if found.scope.file)
            state = self._apply(step, state, corpus)
        return self._listed(state, corpus)

    def _start(self, ids: Sequence[str], corpus: Corpus) -> list[Found]:
        ids = [id if external_by_id(id) else corpus.qualified(id) for id in ids]
        stored = corpus.reaching(ids).snapshot.find(Selection(ids=ids))
        scopes = {scope.id: scope for scope in (*stored, *filter(None, map(external_by_id, ids)))}
        if unknown := [id for id in ids if id not in scopes]:
            self.notes.append(f"No scope has the id {unknown[0]!r}; for a name, use named().")
        return [Found(scopes[id]) for id in dict.fromkeys(ids) if id in scopes]

    def _apply(self, step: plans.Step, state: State, corpus: Corpus) -> State:
        match step:
            case plans.At():
                return [Found(scope_at(corpus.naming([step.file]), step.file, step.line), 1.0)]
            case plans.External():
                scopes, note = find_external(corpus.snapshot, step.name)
                self.notes += [note] if note else []
                return [Found(scope) for scope in scopes]
            case plans.Changes():
                return self._changes(step.rev)
            case plans.Filter():
                return self._filter(step, state, corpus)
            case plans.Named():
                names = [step.name] if isinstance(step.name, str) else step.name
                rows = (row for name in names for row in self._named(name, state, corpus))
                return list({row.scope.id: row for row in rows}.values())
            case plans.Search():
                return self._search(step, state, corpus)
            case plans.Traverse() | plans.Structure() | plans.Tests() | plans.Outside():
                if state == ():  # as after `rag.scope(q.first())`, where `first` found nothing
                    self.notes.append(f"{step.step}() started from every scope.")
                return self._walk(step, [f.scope for f in self._listed(state, corpus)], corpus)
            case plans.Combine():
                left, right = self._listed(state, corpus), self.results(step.other)
                return (
                    _union(left, right) if step.step == "union" else self._sift(step, left, right)
                )
            case plans.Limit():
                found = self._listed(state, corpus)
                if len(found) > step.n:
                    self.notes.cut(f"Cut from {len(found)} by limit({step.n}).")
                return found[: step.n]

    def _listed(self, state: State, corpus: Corpus) -> list[Found]:
        if isinstance(state, list):
            return state
        selection, exact = select(state, corpus)
        scopes = corpus.snapshot.find(selection)
        return [Found(s) for s in (scopes if exact else admitted(scopes, state, self._clock))]

    def _changes(self, rev: str | None) -> list[Found]:
        with self._corpus.trees.reaching_out(self._clock) as surroundings:
            touched = surroundings.changes(rev)
        self.notes += touched.notes
        label = self._corpus.open(touched.tree) if touched.tree else ""
        return self._start(touched.ids, self._noted(self._corpus.within((label,))))

    def _filter(self, step: plans.Filter, state: State, corpus: Corpus) -> State:
        condition = Condition(step, corpus.prefix)
        self.notes += condition.warnings(corpus)
        if isinstance(state, tuple):
            return (*state, condition)
        return [found for found in self._clock.each(state) if condition.admits(found.scope)]

    def _named(self, name: str, state: State, corpus: Corpus) -> list[Found]:
        scopes, note = find_named(corpus.snapshot, name, self._clock)
        if note:
            self.notes.append(note)
        if isinstance(state, tuple):
            return [Found(scope, 1.0) for scope in admitted(scopes, state, self._clock)]
        earlier = {found.scope.id: found for found in state}
        return [replace(earlier[s.id], score=1.0, strength=None) for s in scopes if s.id in earlier]

    def _search(self, step: plans.Search, state: State, corpus: Corpus) -> list[Found]:
        defaults = self._defaults
        if filters := dict(defaults.filters):
            state = self._filter(plans.Filter(step="where", fields=filters), state, corpus)
            self.notes.append(f"The user limited searches to {clip(str(filters), 200)}.")
        selection, exact = select(state, corpus) if isinstance(state, tuple) else (None, False)
        if step.mode == "hybrid" and step.alpha is None:
            step = step.model_copy(update={"mode": defaults.mode, "alpha": defaults.alpha})
        vias = {}
        if selection is None or not exact:
            vias = {found.scope.id: found.vias for found in self._listed(state, corpus)}
            selection = Selection(ids=vias.keys())
        ranked = self._ranked(step, selection, corpus)
        self.notes += ranked.notes
        if len(ranked.hits) >= step.top_k:
            self.notes.cut()
        self.ranked = ranked
        return [replace(hit, vias=vias.get(hit.scope.id, ())) for hit in ranked.hits]

    def _ranked(self, step: plans.Search, selection: Selection, corpus: Corpus) -> Ranked:
        """Each tree has its own vectors and word counts, so each is searched alone."""
        ranked = partial(search, step=step, by_file=self._defaults.by_file)
        snapshot = corpus.snapshot
        if not isinstance(snapshot, CombinedSnapshot):
            return ranked(corpus, self._semantic, selection=selection)
        parts = []
        for label, member, share in snapshot.shares(selection):
            semantic = corpus.trees.by_label[label].semantic if label else self._semantic
            part = ranked(Corpus(member), semantic, selection=share)
            part.hits = [replace(hit, scope=with_label(label, hit.scope)) for hit in part.hits]
            parts.append(part)
        if not parts:
            return ranked(self._corpus.within(("",)), self._semantic, selection=Selection(ids=[]))
        hits = sorted((hit for part in parts for hit in part.hits), key=lambda hit: -hit.score)
        notes = [note for part in parts for note in part.notes]
        return replace(parts[0], hits=hits[: step.top_k], notes=notes)

    def _walk(
        self,
        step: plans.Traverse | plans.Structure | plans.Tests | plans.Outside,
        start: list[Scope],
        corpus: Corpus,
    ) -> list[Found]:
        if not start:
            self.notes.append(f"{step.step}() started from no scope, so this proves nothing.")
            return []
        if step.step == "definitions":
            return self._definitions(start)
        if isinstance(step, plans.Outside):
            outwards = replace(RELATIONS["dependencies"], leaves=True)
            used = Walk(corpus.snapshot, outwards, self._clock).reach(start, 1)
            return [found for found in used if is_external(found.scope)]
        if isinstance(step, plans.Tests):
            reached = tests_reaching(corpus.snapshot, start, self._clock, self.notes, step.unlikely)
            if not reached:
                self.notes.deferred.append(partial(caveats, corpus, start, USES))
            return reached
        relation = RELATIONS[step.step]
        candidates = isinstance(step, plans.Traverse) and step.candidates
        walk = Walk(corpus.snapshot, relation, self._clock, candidates=candidates)
        reached = walk.reach(start, step.depth)
        walk.report(self.notes)
        if step.step in ("callers", "consumers") and looks_unused(reached):
            self.notes.deferred.append(partial(caveats, corpus, start, relation.kinds))
        return reached

    def _definitions(self, start: list[Scope]) -> list[Found]:
        """A scope of the repository is its own definition."""
        names = [scope.qualified_name for scope in start if is_external(scope)]
        if len(names) > MAX_DEFINITIONS:
            raise QueryError(f"definitions() takes {MAX_DEFINITIONS} external names at once.")
        scopes = [scope for scope in start if not is_external(scope)]
        for name in names:
            with self._corpus.trees.reaching_out(self._clock) as surroundings:
                defined = surroundings.definitions(name)
            if defined and defined[1]:
                label = self._corpus.open(defined[0])
                self.notes += defined[0].notes
                scopes += [with_label(label, scope) for scope in defined[1]]
            else:
                self.notes.append(f"No source was found for {name}.")
        return [Found(scope, 1.0) for scope in dict.fromkeys(scopes)]

    def _sift(self, step: plans.Combine, left: list[Found], right: list[Found]) -> list[Found]:
        """A scope is the same in every revision, so one revision can be set against another."""
        trees = self._corpus.trees

        def identity(found: Found) -> str:
            label, id = trees.split(found.scope.id)
            return id if trees.by_label[label].kind == "revision" else found.scope.id

        other = set(map(identity, right))
        return [found for found in left if (identity(found) in other) == (step.step == "intersect")]


def _filters_before_search(steps: list[plans.Step]) -> list[plans.Step]:
    """Filters straight after a search apply before its cut."""
    ordered: list[plans.Step] = []
    for step in steps:
        hoisted = isinstance(step, plans.Filter) and ordered and ordered[-1].step == "search"
        ordered.insert(len(ordered) - bool(hoisted), step)
    return ordered


def _union(left: list[Found], right: list[Found]) -> list[Found]:
    merged = {found.scope.id: found for found in left}
    for found in right:
        first = merged.setdefault(found.scope.id, found)
        merged[found.scope.id] = Found(
            found.scope,
            max(first.score, found.score),
            tuple(dict.fromkeys(first.vias + found.vias)),
            found.strength and first.strength,
        )
    return list(merged.values())
