"""`sleuth eval`, `sleuth compare` and `sleuth stats`."""

import sys
from contextlib import aclosing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from sleuth.cli.options import Json, SandboxChoice
from sleuth.cli.progress import progress_bar
from sleuth.cli.runs import open_runs
from sleuth.cli.terminal import out, out_json, say, say_all
from sleuth.errors import SleuthError, UsageError, did_you_mean
from sleuth.settings import load_settings

if TYPE_CHECKING:
    from sleuth.evaluation.summary import Summary

Spec = Annotated[str | None, Option(metavar="PROVIDER:NAME", show_default=False)]


def evaluate(
    questions: Annotated[Path, Argument(help="JSON Lines, JSON or CSV; or a folder of them.")],
    folder: Annotated[Path, Option("--out", help="Where results go. Run again to resume.")],
    arm: Annotated[
        list[str] | None,
        Option(
            help="loop, search, closed, shell, deep, tools, asks or learned. Repeatable.",
            show_default="loop",
        ),
    ] = None,
    repo: Annotated[str | None, Option(help="Use this repository for every question.")] = None,
    checkouts: Annotated[
        Path | None, Option(help="A folder with a clone of each repository, by name.")
    ] = None,
    model: Spec = None,
    judge_model: Spec = None,
    grader_model: Spec = None,
    no_model: Annotated[bool, Option("--no-model", help="Measure retrieval alone.")] = False,
    grade_context: Annotated[
        bool, Option("--grade-context", help="Have the grader rate the top K scopes too.")
    ] = False,
    rubric: Annotated[
        bool, Option("--rubric", help="Grade by the points of each reference answer.")
    ] = False,
    lab: Annotated[
        bool, Option("--lab", help="Let the model run the code. The shell arm needs this.")
    ] = False,
    learn: Annotated[
        bool, Option("--learn", help="Keep the programs of valid answers as your examples.")
    ] = False,
    k: Annotated[int, Option("--k", min=1, help="For coverage and precision.")] = 10,
    sample: Annotated[int | None, Option(min=1, help="Draw this many questions.")] = None,
    seed: Annotated[int, Option(help="For --sample.")] = 0,
    concurrency: Annotated[int, Option(min=1, max=64)] = 4,
    max_cost: Annotated[float | None, Option(min=0, help="Stop at this many USD.")] = None,
    max_total_tokens: Annotated[int | None, Option(min=0, help="Stop at this many.")] = None,
    fail_under: Annotated[
        list[str] | None, Option(metavar="METRIC=VALUE", help="Exit with 1 below it. Repeatable.")
    ] = None,
    sandbox: SandboxChoice = None,
    as_json: Json = False,
) -> None:
    """Run a set of questions, and report the metrics."""
    import asyncio

    from sleuth.evaluation.runner import Options
    from sleuth.evaluation.runner import evaluate as run
    from sleuth.runs.services import Services

    floors = [_floor(text) for text in fail_under or []]
    settings = load_settings(model=model, judge_model=judge_model, sandbox=sandbox, lab=lab or None)
    options = Options(
        arms=list(dict.fromkeys(name for text in arm or ["loop"] for name in text.split(","))),
        repo=repo,
        checkouts=checkouts,
        use_model=not no_model,
        grader_model=grader_model,
        grade_context=grade_context,
        rubric=rubric,
        learn=learn,
        k=k,
        sample=sample,
        seed=seed,
        concurrency=concurrency,
        max_cost=max_cost,
        max_total_tokens=max_total_tokens,
    )

    async def measure() -> "Summary":
        async with aclosing(Services(settings)) as services:
            with progress_bar() as progress:
                return await run(questions, folder, services, options, progress)

    summary = asyncio.run(measure())
    say_all(summary.notes)
    if as_json:
        out_json(summary.model_dump(mode="json"))
    else:
        _print_summary(summary)
    say(f"The report is {folder / 'report.html'}")
    if not summary.whole:
        failed = sum(figures.failed for figures in summary.arms.values())
        cure = summary.stopped or "Run again to retry them."
        raise SleuthError(f"{failed} failed at the provider, {summary.not_run} not run. {cure}")
    for metric, floor in floors:
        _check_floor(summary, options.arms[0], metric, floor)


def _floor(text: str) -> tuple[str | None, float]:
    from sleuth.evaluation.summary import METRICS

    metric, _, value = (part.strip() for part in text.rpartition("="))
    scores = [name for name, kind in METRICS.items() if kind.is_score]
    if metric and metric not in scores:
        hint = did_you_mean(metric, scores)
        raise UsageError(f"There is no score {metric!r}.{hint} The scores: {', '.join(scores)}.")
    try:
        if 0 <= float(value) <= 1:
            return metric or None, float(value)
    except ValueError:
        pass
    raise UsageError(f"--fail-under takes a value from 0 to 1, as in correct=0.8, not {text!r}.")


def _check_floor(summary: "Summary", arm: str, metric: str | None, floor: float) -> None:
    measured = summary.arms[arm].metrics
    metric = metric or next((name for name in ("correct", "rubric") if name in measured), "ndcg")
    if metric not in measured:
        raise SleuthError(f"{metric} was not measured. It needs gold labels or a model.")
    if measured[metric].mean < floor:
        raise SleuthError(f"{metric} is {measured[metric].mean:.3f} in {arm}, under {floor:g}.")


def _print_summary(summary: "Summary") -> None:
    from sleuth.evaluation.summary import METRICS, spelled

    for name, arm in summary.arms.items():
        out(f"{name}: {arm.answered} measured, {arm.failed} failed, {arm.ungraded} ungraded")
        for metric, estimate in arm.metrics.items():
            out(f"  {METRICS[metric].title:22}{spelled(metric, estimate):30}n={estimate.n}")
    if summary.regimes:
        out("Searches: " + ", ".join(f"{n} {regime}" for regime, n in summary.regimes.items()))
    if summary.setup.model is None:
        out("No model took part, so only retrieval is measured.")


def compare(
    before: Annotated[Path, Argument(help="The folder of one evaluation.")],
    after: Annotated[Path, Argument(help="The folder of another.")],
    as_json: Json = False,
) -> None:
    """Compare two evaluations on the questions that they share."""
    from sleuth.evaluation import summary
    from sleuth.evaluation.records import read_records

    runs = [read_records(before), read_records(after)]
    for folder, records in zip((before, after), runs, strict=True):
        if not records:
            raise SleuthError(f"{folder} holds no results. Name the --out of a `sleuth eval`.")
    differences = summary.compare(*runs)
    if not differences:
        raise SleuthError("The two runs share no question in the same arm. Run the same set.")
    if as_json:
        out_json([difference.model_dump(mode="json") for difference in differences])
        return
    for row in differences:
        metric, change = summary.METRICS[row.metric], row.change
        clear = change.low is not None and (change.low > 0 or (change.high or 0) < 0)
        out(
            f"{' → '.join(dict.fromkeys(row.arms)):8} {metric.title:22}"
            f"{row.before:{metric.form}} → {row.after:{metric.form}}  "
            f"{summary.spelled(row.metric, change, '+')}  n={change.n}{'  *' * clear}"
        )
    say("* The 95% interval of the paired difference leaves out zero.")


def stats(
    last: Annotated[int | None, Option(min=1, help="Only the newest runs.")] = None,
    as_json: Json = False,
) -> None:
    """The judge's scores, failures and abstentions, and the cost, over saved runs."""
    from sleuth.evaluation.stats import stats_of

    with open_runs() as runs:
        figures = stats_of(runs, last or sys.maxsize)
    if as_json:
        out_json(figures.model_dump())
        return
    out(f"{figures.runs} runs, {figures.judged} judged, {figures.errors} ended in an error")
    if figures.mean_score is not None:
        out(f"Mean score {figures.mean_score:.2f}")
    if figures.judged:
        out(f"Failed {figures.failure_rate:.0%}, not checked {figures.abstention_rate:.0%}")
    unpriced = f", and {figures.unpriced} runs of unknown price" if figures.unpriced else ""
    out(f"{figures.tokens:,} tokens, ${figures.cost_usd:.4f}{unpriced}")
