"""Answers one question in one arm, and takes its metrics."""

import time
from collections.abc import Sequence
from functools import partial

from sleuth.evaluation.arms import ARMS, Trial
from sleuth.evaluation.grading import Grader
from sleuth.evaluation.ledger import Metered
from sleuth.evaluation.metrics import retrieval_metrics
from sleuth.evaluation.records import Record
from sleuth.query.corpus import Corpus
from sleuth.research.approach import Example
from sleuth.research.marking import unmarked
from sleuth.research.result import ContextScope, Result
from sleuth.runs.services import Services
from sleuth.threads import in_thread
from sleuth.workspace.workspace import View, Workspace


async def measure(
    record: Record,
    workspace: Workspace,
    services: Services,
    models: list[Metered],
    k: int,
    grade_context: bool,
    examples: Sequence[Example],
) -> None:
    """Fill in the record. `models` answer, judge and grade, in that order; or there are none."""
    services = services.with_models((models[0], models[1]) if models else None)
    trial = Trial(workspace, services, record.repository, record.question, record.trace, examples)
    grader = Grader(models[2], record.question) if models else None
    trial.user = partial(grader.choice, record.reference) if grader else None
    began = time.monotonic()
    result = record.result = await ARMS[record.arm](trial)
    if not any(model.replayed for model in models):
        record.metrics["seconds"] = time.monotonic() - began
    if failure := next((model.failure for model in models if model.failure), None):
        raise failure
    if record.arm != "closed":
        record.metrics |= retrieval_metrics(result.context, record.targets, k)
    if grader:
        record.metrics |= _answer_metrics(result)
        await _grade_answer(record, result.answer, grader)
        if grade_context and result.context:
            await _grade_context(record, result.context[:k], workspace, grader)
        record.grader_usage = grader.usage


def _answer_metrics(result: Result) -> dict[str, float]:
    usage = result.usage
    metrics: dict[str, float] = {"rounds": result.iterations}
    metrics["tokens"] = usage.input_tokens + usage.output_tokens
    if usage.cost_usd is not None:
        metrics["cost"] = usage.cost_usd
    if result.citations:
        metrics["verified"] = sum(c.verified for c in result.citations) / len(result.citations)
    if result.verdict and result.verdict.checked:
        metrics["judge"] = result.verdict.score
    return metrics


async def _grade_answer(record: Record, answer: str | None, grader: Grader) -> None:
    if not record.reference:
        return
    if not answer:
        record.metrics["correct"], record.grade_reason = 0, "The model gave no answer."
    elif grade := await grader.correctness(record.reference, unmarked(answer)):
        record.metrics["correct"], record.grade_reason = float(grade.correct), grade.reason
    else:
        record.grade_reason = "The grader's reply was unreadable."


async def _grade_context(
    record: Record, scopes: list[ContextScope], workspace: Workspace, grader: Grader
) -> None:
    def sources(view: View) -> list[str]:
        corpus = Corpus(view.snapshot)
        return [corpus.text(scope.file, scope.start_line, scope.end_line) for scope in scopes]

    relevance = await grader.relevance(scopes, await in_thread(lambda: workspace.read(sources)))
    if relevance is not None:
        record.metrics["relevance"] = relevance
