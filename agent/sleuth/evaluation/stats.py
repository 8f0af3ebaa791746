"""How saved runs went, by their own verdicts."""

from statistics import fmean

from pydantic import BaseModel

from sleuth.llm.usage import Usage
from sleuth.research.result import Result
from sleuth.state.runs import Run, Runs


class Stats(BaseModel):
    """The mean and the rates are None when there is nothing to take them over."""

    runs: int
    errors: int
    """Runs that ended in an error, and so have no verdict."""
    judged: int
    mean_score: float | None
    """Abstentions are left out."""
    failure_rate: float | None
    abstention_rate: float | None
    tokens: int
    cost_usd: float
    unpriced: int
    """Runs whose price is unknown, and which `cost_usd` therefore leaves out."""


def stats_of(saved: Runs, limit: int) -> Stats:
    runs = saved.list(limit=limit)
    results = [Result.model_validate(run.result) for run in runs if run.result]
    verdicts = [result.verdict for result in results if result.verdict]
    spent = [_spent(saved, run) for run in runs]
    usage = sum(spent, Usage())
    return Stats(
        runs=len(runs),
        errors=sum(run.status == "failed" for run in runs),
        judged=len(verdicts),
        mean_score=_mean([verdict.score for verdict in verdicts if verdict.checked]),
        failure_rate=_mean([verdict.checked and not verdict.valid for verdict in verdicts]),
        abstention_rate=_mean([not verdict.checked for verdict in verdicts]),
        tokens=usage.input_tokens + usage.output_tokens,
        cost_usd=sum(each.cost_usd or 0 for each in spent),
        unpriced=sum(each.cost_usd is None for each in spent),
    )


def _spent(saved: Runs, run: Run) -> Usage:
    """A run with no result spent what it last reported. A reply's total includes its question's."""
    reports = [run.result] if run.result else saved.events(run.id)
    total = next((report["usage"] for report in reports[::-1] if "usage" in report), None)
    if total is None:
        return Usage()
    reply_to = run.reply_to or (run.result or {}).get("reply_to")
    asked = saved.find(reply_to) if reply_to else None
    before = asked.result["usage"] if asked and asked.result else {}
    return Usage.model_validate(total) - Usage.model_validate(before)


def _mean(values: list[float]) -> float | None:
    return fmean(values) if values else None
