"""Answers one question in one arm, and takes its metrics."""

import re
import time
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from sleuth.evaluation.arms import ARMS, Trial
from sleuth.evaluation.grading import Grader
from sleuth.evaluation.ledger import Metered
from sleuth.evaluation.metrics import retrieval_metrics
from sleuth.evaluation.records import UNREADABLE, Record
from sleuth.evaluation.rubrics import Point, share_earned
from sleuth.query.corpus import Corpus
from sleuth.research.approach import Example
from sleuth.research.marking import unmarked
from sleuth.research.result import ContextScope, Result
from sleuth.runs.services import Services
from sleuth.threads import in_thread
from sleuth.workspace.workspace import View, Workspace

_RUN_CITATION = re.compile(r" ?\[x\d+(?:[,;] ?x\d+)*\]")


async def measure(
    record: Record,
    workspace: Workspace,
    services: Services,
    models: list[Metered],
    k: int,
    grade_context: bool,
    examples: Sequence[Example],
    draw_rubric: Callable[[], Awaitable[Sequence[Point]]] | None,
) -> None:
    """Fill in the record. `models` answer, judge and grade, in that order; or there are none.

    A record that is answered already is only graded. With `draw_rubric`, a reference answer is
    graded by its points, and not as right or wrong.
    """
    services = services.with_models((models[0], models[1]) if models else None)
    trial = Trial(workspace, services, record.repository, record.question, record.trace, examples)
    grader = Grader(models[2], record.question) if models else None
    trial.user = partial(grader.choice, record.reference) if grader else None
    if not (result := record.result):
        began = time.monotonic()
        result = record.result = await ARMS[record.arm](trial)
        if not any(model.replayed for model in models):
            record.metrics["seconds"] = time.monotonic() - began
    if failure := next((model.failure for model in models if model.failure), None):
        raise failure
    record.answered = True
    if record.arm not in ("closed", "shell"):
        record.metrics |= retrieval_metrics(result.context, record.targets, k)
    if grader:
        record.metrics |= _answer_metrics(result)
        answer = _blinded(result.answer or "")
        if draw_rubric is None:
            await _grade_answer(record, answer, grader)
        elif record.reference and not record.rubric:
            record.rubric = list(await draw_rubric())
            record.grade_reason = None if record.rubric else UNREADABLE
        if record.rubric:
            await _grade_points(record, answer, grader)
        if grade_context and result.context:
            await _grade_context(record, result.context[:k], workspace, grader)
        record.grader_usage = grader.usage


def _answer_metrics(result: Result) -> dict[str, float]:
    usage = result.usage
    metrics: dict[str, float] = {"rounds": result.iterations}
    metrics["tokens"] = usage.input_tokens + usage.output_tokens
    metrics["uncached"] = usage.spent
    if usage.cost_usd is not None:
        metrics["cost"] = usage.cost_usd
    if result.citations:
        metrics["verified"] = sum(c.verified for c in result.citations) / len(result.citations)
    if result.verdict and result.verdict.checked:
        metrics["judge"] = result.verdict.score
    return metrics


def _blinded(answer: str) -> str:
    """Without the judge's marks and the citations of runs, which only Sleuth's answers have."""
    return _RUN_CITATION.sub("", unmarked(answer))


async def _grade_points(record: Record, answer: str, grader: Grader) -> None:
    if not answer:  # it makes no mistake either, and must not earn points for that
        record.metrics["rubric"], record.grade_reason = 0, "The model gave no answer."
    elif points := await grader.points(record.rubric, answer):
        record.points, record.metrics["rubric"] = points, share_earned(points)
    else:
        record.grade_reason = UNREADABLE


async def _grade_answer(record: Record, answer: str, grader: Grader) -> None:
    if not record.reference:
        return
    if not answer:
        record.metrics["correct"], record.grade_reason = 0, "The model gave no answer."
    elif grade := await grader.correctness(record.reference, answer):
        record.metrics["correct"], record.grade_reason = float(grade.correct), grade.reason
    else:
        record.grade_reason = UNREADABLE


async def _grade_context(
    record: Record, scopes: list[ContextScope], workspace: Workspace, grader: Grader
) -> None:
    def cited(scope: ContextScope) -> str:
        """A package or a revision that the run opened is closed by now, but its citations last."""
        span = range(scope.start_line, scope.end_line + 1)
        citations = record.result.citations if record.result else ()
        return "\n".join(c.text for c in citations if c.file == scope.file and c.start_line in span)

    def sources(view: View) -> list[str]:
        corpus = Corpus(view.snapshot)
        return [corpus.text(s.file, s.start_line, s.end_line) or cited(s) for s in scopes]

    relevance = await grader.relevance(scopes, await in_thread(lambda: workspace.read(sources)))
    if relevance is not None:
        record.metrics["relevance"] = relevance
