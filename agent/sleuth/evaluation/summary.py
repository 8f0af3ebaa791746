"""From records to figures: a run's summary, and the differences between two runs."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple

from pydantic import BaseModel

from sleuth.evaluation.intervals import Estimate, bootstrap, wilson
from sleuth.evaluation.records import UNREADABLE, Record, Setup
from sleuth.llm.usage import Usage


class Metric(NamedTuple):
    title: str
    form: str = ".3f"
    is_score: bool = True
    """From 0 to 1, and more is better."""


METRICS = {
    "correct": Metric("Correct answers"),
    "rubric": Metric("Rubric points"),
    "ndcg": Metric("NDCG@10"),
    "coverage": Metric("Gold coverage@K"),
    "precision": Metric("Precision@K, by gold"),
    "relevance": Metric("Precision@K, graded"),
    "verified": Metric("Citations verified"),
    "judge": Metric("Judge's score"),
    "rounds": Metric("Rounds", ".2f", is_score=False),
    "tokens": Metric("Tokens", ",.0f", is_score=False),
    "uncached": Metric("Uncached tokens", ",.0f", is_score=False),
    "cost": Metric("Cost in USD", ".4f", is_score=False),
    "seconds": Metric("Seconds", ".2f", is_score=False),
}


class ArmSummary(BaseModel):
    answered: int
    failed: int
    """By a provider's fault. These are in no metric."""
    ungraded: int
    metrics: dict[str, Estimate]
    repositories: dict[str, dict[str, Estimate]]


class Summary(BaseModel):
    version: Literal[1] = 1
    setup: Setup
    arms: dict[str, ArmSummary]
    spent: Usage
    """Over every call that this folder has paid for, the grader's included."""
    regimes: dict[str, int]
    """How many results searched in each regime. `lexical` means that embeddings took no part."""
    not_run: int = 0
    stopped: str = ""
    notes: list[str] = []

    @property
    def whole(self) -> bool:
        return not self.not_run and not any(arm.failed for arm in self.arms.values())


class Difference(BaseModel):
    """On the questions that have the metric in both runs."""

    arms: tuple[str, str]
    metric: str
    before: float
    after: float
    change: Estimate


def summarise(records: list[Record], setup: Setup, spent: Usage, notes: list[str]) -> Summary:
    arms, notes = {}, list(notes)
    for arm, own in _grouped(records, lambda record: record.arm).items():
        good = [record for record in own if not record.error]
        if cut := sum(bool(record.result and record.result.partial) for record in good):
            notes.append(
                f"In `{arm}`, a limit or a fault cut {cut} of {len(good)} answers short. "
                "The limits are max_rounds, max_tokens and context_tokens."
            )
        by_repository = _grouped(good, lambda record: record.repository)
        arms[arm] = ArmSummary(
            answered=len(good),
            failed=len(own) - len(good),
            ungraded=sum(map(_is_ungraded, good)),
            metrics=_estimates(good),
            repositories={name: _estimates(some) for name, some in by_repository.items()},
        )
    regimes = Counter(r.result.regime for r in records if r.result and r.result.regime)
    return Summary(setup=setup, arms=arms, spent=spent, regimes=regimes, notes=notes)


def compare(before: list[Record], after: list[Record]) -> list[Difference]:
    """Each arm with its namesake; or, where each run has just one arm, with that."""
    old, new = (_grouped(records, lambda record: record.arm) for records in (before, after))
    pairs = [(arm, arm) for arm in old if arm in new]
    if len(old) == len(new) == 1:
        pairs = [(next(iter(old)), next(iter(new)))]
    differences = []
    for arms in pairs:
        earlier = {record.id: record.metrics for record in old[arms[0]]}
        for metric in METRICS:
            both = [r for r in new[arms[1]] if metric in r.metrics.keys() & earlier.get(r.id, {})]
            if both:
                groups = _groups(both, metric)
                now = bootstrap([[r.metrics[metric] for r in group] for group in groups]).mean
                change = bootstrap(
                    [[r.metrics[metric] - earlier[r.id][metric] for r in g] for g in groups]
                )
                then = now - change.mean
                differences.append(
                    Difference(arms=arms, metric=metric, before=then, after=now, change=change)
                )
    return differences


def spelled(metric: str, estimate: Estimate, sign: str = "") -> str:
    form = sign + METRICS[metric].form
    interval = "" if estimate.low is None else f" [{estimate.low:{form}}, {estimate.high:{form}}]"
    return f"{estimate.mean:{form}}{interval}"


def _is_ungraded(record: Record) -> bool:
    unscored = record.rubric and record.grade_reason and "rubric" not in record.metrics
    return bool(unscored or record.grade_reason == UNREADABLE)


def _estimates(records: Sequence[Record]) -> dict[str, Estimate]:
    estimates = {}
    for metric in METRICS:
        if having := [record for record in records if metric in record.metrics]:
            groups = [[r.metrics[metric] for r in group] for group in _groups(having, metric)]
            estimates[metric] = wilson(groups[0]) if metric == "correct" else bootstrap(groups)
    return estimates


def _groups(records: list[Record], metric: str) -> list[list[Record]]:
    """NDCG is averaged within each repository first, as search benchmarks do."""
    return [*_grouped(records, lambda r: r.repository).values()] if metric == "ndcg" else [records]


def _grouped(records: Iterable[Record], key: Callable[[Record], str]) -> dict[str, list[Record]]:
    groups = defaultdict(list)
    for record in records:
        groups[key(record)].append(record)
    return groups
