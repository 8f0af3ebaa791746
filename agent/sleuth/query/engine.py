"""Runs a plan's steps against a snapshot."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from pydantic import JsonValue

from sleuth.query import plans
from sleuth.query.bounds import Deadline
from sleuth.query.clipping import clip
from sleuth.query.corpus import Corpus
from sleuth.query.filters import Condition, admitted, select
from sleuth.query.naming import find_named
from sleuth.query.reach import tests_reaching
from sleuth.query.rows import Found, Notes
from sleuth.query.search import Ranked, search
from sleuth.query.traversal import RELATIONS, Walk
from sleuth.store.protocol import Selection

if TYPE_CHECKING:
    from sleuth.search.semantic import Semantic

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
        self._snapshot = corpus.snapshot
        self._semantic = semantic
        self._clock = clock
        self.notes = Notes()
        self.ranked: Ranked | None = None

    def results(self, plan: plans.Plan) -> list[Found]:
        state: State = () if plan.start is None else self._start(plan.start)
        for step in self._clock.each(_filters_before_search(plan.steps)):
            if self.ranked:
                self.ranked.runners_up = []  # they have not been through this step
            state = self._apply(step, state)
        return self._listed(state)

    def _start(self, ids: list[str]) -> list[Found]:
        scopes = {scope.id: scope for scope in self._snapshot.find(Selection(ids=ids))}
        if unknown := [id for id in ids if id not in scopes]:
            self.notes.append(f"No scope has the id {unknown[0]!r}; for a name, use named().")
        return [Found(scopes[id]) for id in dict.fromkeys(ids) if id in scopes]

    def _apply(self, step: plans.Step, state: State) -> State:
        match step:
            case plans.Filter():
                return self._filter(Condition(step), state)
            case plans.Named():
                return self._named(step.name, state)
            case plans.Search():
                return self._search(step, state)
            case plans.Traverse() | plans.Structure() | plans.Tests():
                if state == ():  # as after `rag.scope(q.first())`, where `first` found nothing
                    self.notes.append(f"{step.step}() started from every scope.")
                return self._walk(step, self._listed(state))
            case plans.Combine():
                return _combine(step.step, self._listed(state), self.results(step.other))
            case plans.Limit():
                found = self._listed(state)
                if len(found) > step.n:
                    self.notes.cut(f"Cut from {len(found)} by limit({step.n}).")
                return found[: step.n]

    def _listed(self, state: State) -> list[Found]:
        if isinstance(state, list):
            return state
        selection, exact = select(state, self._corpus)
        scopes = self._snapshot.find(selection)
        return [Found(s) for s in (scopes if exact else admitted(scopes, state, self._clock))]

    def _filter(self, condition: Condition, state: State) -> State:
        self.notes += condition.warnings(self._corpus)
        if isinstance(state, tuple):
            return (*state, condition)
        return [found for found in self._clock.each(state) if condition.admits(found.scope)]

    def _named(self, name: str, state: State) -> list[Found]:
        scopes, note = find_named(self._snapshot, name, self._clock)
        if note:
            self.notes.append(note)
        if isinstance(state, tuple):
            return [Found(scope, 1.0) for scope in admitted(scopes, state, self._clock)]
        earlier = {found.scope.id: found for found in state}
        return [replace(earlier[s.id], score=1.0, strength=None) for s in scopes if s.id in earlier]

    def _search(self, step: plans.Search, state: State) -> list[Found]:
        defaults = self._defaults
        if filters := dict(defaults.filters):
            state = self._filter(Condition(plans.Filter(step="where", fields=filters)), state)
            self.notes.append(f"The user limited searches to {clip(str(filters), 200)}.")
        selection, exact = (
            select(state, self._corpus) if isinstance(state, tuple) else (None, False)
        )
        if step.mode == "hybrid" and step.alpha is None:
            step = step.model_copy(update={"mode": defaults.mode, "alpha": defaults.alpha})
        vias = {}
        if selection is None or not exact:
            vias = {found.scope.id: found.vias for found in self._listed(state)}
            selection = Selection(ids=vias.keys())
        ranked = search(self._corpus, self._semantic, step, selection, by_file=defaults.by_file)
        self.notes += ranked.notes
        if len(ranked.hits) >= step.top_k:
            self.notes.cut()
        self.ranked = ranked
        return [replace(hit, vias=vias.get(hit.scope.id, ())) for hit in ranked.hits]

    def _walk(
        self, step: plans.Traverse | plans.Structure | plans.Tests, start: list[Found]
    ) -> list[Found]:
        if not start:
            self.notes.append(f"{step.step}() started from no scope, so this proves nothing.")
            return []
        scopes = [found.scope for found in start]
        if isinstance(step, plans.Tests):
            return tests_reaching(self._snapshot, scopes, self._clock, self.notes)
        candidates = isinstance(step, plans.Traverse) and step.candidates
        walk = Walk(self._snapshot, RELATIONS[step.step], self._clock, candidates=candidates)
        reached = walk.reach(scopes, step.depth)
        walk.report(self.notes)
        return reached


def _filters_before_search(steps: list[plans.Step]) -> list[plans.Step]:
    """Filters straight after a search apply before its cut."""
    ordered: list[plans.Step] = []
    for step in steps:
        hoisted = isinstance(step, plans.Filter) and ordered and ordered[-1].step == "search"
        ordered.insert(len(ordered) - bool(hoisted), step)
    return ordered


def _combine(how: str, left: list[Found], right: list[Found]) -> list[Found]:
    if how != "union":
        other = {found.scope.id for found in right}
        return [found for found in left if (found.scope.id in other) == (how == "intersect")]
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
