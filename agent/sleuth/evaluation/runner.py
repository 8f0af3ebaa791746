"""Runs every question in every arm, a few at a time, and keeps each result as it ends."""

import asyncio
import random
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from hashlib import sha256
from pathlib import Path

from filelock import FileLock, Timeout

from sleuth.errors import SleuthError, UsageError, did_you_mean
from sleuth.evaluation.arms import ARMS, WITHOUT_MODEL
from sleuth.evaluation.checkouts import find_code, without
from sleuth.evaluation.grading import Grader
from sleuth.evaluation.learned import learn_from, offers
from sleuth.evaluation.ledger import CapReachedError, Ledger, Metered
from sleuth.evaluation.measuring import measure
from sleuth.evaluation.metrics import gold_targets
from sleuth.evaluation.questions import Origin, Question, Target, question_files, read_questions
from sleuth.evaluation.records import (
    RESULTS,
    Record,
    Setup,
    append_line,
    read_lines,
    read_records,
    write_lines,
)
from sleuth.evaluation.report import write_outputs
from sleuth.evaluation.rubrics import Point
from sleuth.evaluation.summary import Summary, summarise
from sleuth.index.refresh import Progress, no_progress
from sleuth.lab.opening import open_lab
from sleuth.llm.protocol import ModelError
from sleuth.research.approach import Example
from sleuth.runs.services import Services
from sleuth.threads import in_thread
from sleuth.workspace.workspace import View, Workspace

MAX_FAILURES_IN_A_ROW = 5


@dataclass(frozen=True, slots=True)
class Options:
    arms: Sequence[str] = ("loop",)
    repo: str | None = None
    checkouts: Path | None = None
    use_model: bool = True
    grader_model: str | None = None
    grade_context: bool = False
    learn: bool = False
    k: int = 10
    sample: int | None = None
    seed: int = 0
    concurrency: int = 4
    max_cost: float | None = None
    max_total_tokens: int | None = None
    workspace: Workspace | None = None
    """If given, every question is about it, whatever the set names."""
    rubric: bool = False
    """Grade by a rubric drawn from the reference answer, where a question has none of its own."""


async def evaluate(
    questions: Path,
    out: Path,
    services: Services,
    options: Options,
    progress: Progress = no_progress,
) -> Summary:
    """Run what `out` does not hold yet, and write the summary and the report there."""
    chosen, notes = read_questions(questions)
    if options.sample is not None and options.sample < len(chosen):
        picked = random.Random(options.seed).sample(range(len(chosen)), options.sample)
        chosen = [chosen[at] for at in sorted(picked)]
    run = _Run(chosen, out, services, options, notes)
    await in_thread(lambda: run.prepare([*question_files(questions), out], progress))
    await run.check_labs()
    out.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(out / ".lock", timeout=0):
            return await run.execute(progress)
    except Timeout:
        raise SleuthError(f"Another evaluation is writing to {out}. Wait for it.") from None


class _Run:
    def __init__(
        self,
        questions: list[Question],
        out: Path,
        services: Services,
        options: Options,
        notes: list[str],
    ) -> None:
        self._questions = questions
        self._out = out
        self._services = services
        self._settings = services.settings
        self._options = options
        self._notes = notes
        self._setup = _setup(services, options)
        self._workspaces: dict[Origin, Workspace] = {}
        self._code: dict[Origin, str] = {}
        self._targets: dict[str, list[Target]] = {}
        self._examples: dict[str, list[Example]] = {}
        self._earlier: dict[tuple[str, str], Record] = {}
        self._drawing: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._failures = 0
        self._stopped = ""

    def prepare(self, hidden: list[Path], progress: Progress) -> None:
        """Index every repository and settle the gold files, so that a bad row costs nothing."""
        files: dict[Origin, dict[str, str]] = {}
        for question in self._questions:
            origin = question.origin
            try:
                if origin not in self._workspaces:
                    workspace = self._workspaces[origin] = self._workspace(origin, hidden)
                    files[origin] = workspace.read(_digests, progress)
                    self._code[origin] = sha256(ascii(files[origin]).encode()).hexdigest()[:16]
            except SleuthError as error:
                raise SleuthError(f"{question.place}: {error}") from None
            targets = self._targets[question.id] = gold_targets(question, files[origin])
            for path in (t.path for t in targets if t.path and t.path not in files[origin]):
                self._notes.append(f"{question.place}: the gold file {path} is not in the index.")

    async def check_labs(self) -> None:
        """Without its lab, an arm would go on and measure something else."""
        for workspace in dict.fromkeys(self._workspaces.values()) if self._setup.lab else ():
            lab = open_lab(workspace.repository, workspace.settings, self._notes.append)
            try:
                if problem := await lab.check():
                    where = workspace.repository.root if workspace.repository else workspace.label
                    raise SleuthError(f"{problem} The repository is {where}.")
            finally:
                await lab.close()

    def _workspace(self, origin: Origin, hidden: list[Path]) -> Workspace:
        options = self._options
        if options.workspace:
            return options.workspace
        source = find_code(origin, self._settings.home, options.repo, options.checkouts)
        return without(hidden, source, self._settings)

    async def execute(self, progress: Progress) -> Summary:
        self._check_setup()
        if "learned" in self._options.arms:
            await in_thread(self._choose_examples)
        options, path = self._options, self._out / RESULTS
        records = {(record.id, record.arm): record for record in read_records(self._out)}
        write_lines(path, records.values())
        ledger = Ledger(self._out / "calls.jsonl", options.max_cost, options.max_total_tokens)
        wanted = [(question, arm) for question in self._questions for arm in options.arms]
        pending = [(q, arm) for q, arm in wanted if not self._is_done(q, records.get((q.id, arm)))]
        done = len(wanted) - len(pending)
        if done:
            self._notes.append(f"{done} results are kept from an earlier run.")
        for question, arm in pending:
            # Taken out, so that a run that stops reports none of them.
            if earlier := records.pop((question.id, arm), None):
                self._earlier[question.id, arm] = earlier

        async def work() -> None:
            nonlocal done
            while pending and not self._stopped:
                if record := await self._attempt(*pending.pop(0), ledger):
                    append_line(path, record)
                    records[record.id, record.arm] = record
                    done += 1
                    progress("answering", done, len(wanted))

        progress("answering", done, len(wanted))
        workers = [asyncio.create_task(work()) for _ in range(options.concurrency)]
        try:
            await asyncio.gather(*workers)
        finally:
            for worker in workers:
                worker.cancel()
            await asyncio.wait(workers)
        kept = {key: record for key, record in self._earlier.items() if self._setup.lab}
        write_lines(path, (kept | records).values())
        current = [records[q.id, arm] for q, arm in wanted if (q.id, arm) in records]
        if options.learn:
            await in_thread(lambda: self._learn(current))
        summary = summarise(current, self._setup, ledger.usage, self._notes)
        summary.not_run, summary.stopped = len(wanted) - len(current), self._stopped
        write_outputs(self._out, summary, current)
        return summary

    def _choose_examples(self) -> None:
        asked = {q.id: (q.text, self._workspaces[q.origin]) for q in self._questions}
        self._examples = offers(self._out, asked, self._services.runs())
        served = sum(bool(self._examples[id]) for id in asked)
        self._notes.append(f"In `learned`, {served} of {len(asked)} questions have examples.")

    def _learn(self, records: list[Record]) -> None:
        """After the last question, so that no arm is helped by another of the same run."""
        places = {question.id: self._workspaces[question.origin] for question in self._questions}
        try:
            runs = self._services.runs()
            taught = learn_from([(record, places[record.id]) for record in records], runs)
        except SleuthError as error:
            self._notes.append(f"Not everything was learned. {error}")
        else:
            self._notes.append(f"{taught} of {len(records)} answers had programs to learn.")

    def _is_done(self, question: Question, record: Record | None) -> bool:
        """One that is run again replays its replies, and pays only for what differs."""
        if record is None or record.result is None or record.error:
            return False
        if record.code != self._code[question.origin]:
            return False
        ungraded = self._options.grade_context and "relevance" not in record.metrics
        return not (ungraded and record.result.context)

    def _check_setup(self) -> None:
        path = self._out / "setup.json"
        for earlier in read_lines(path, Setup):
            for name, value in earlier:
                if value != getattr(self._setup, name):
                    raise UsageError(
                        f"{self._out} holds a run with {name} {value!r}. "
                        "Use the same settings to resume it, or choose another folder."
                    )
        write_lines(path, [self._setup])

    async def _attempt(self, question: Question, arm: str, ledger: Ledger) -> Record | None:
        """None if the spending cap stopped it."""
        workspace = self._workspaces[question.origin]
        record = Record(
            id=question.id,
            arm=arm,
            repository=question.origin.name or Path(workspace.label).name,
            code=self._code[question.origin],
            question=question.text,
            reference=question.answer,
            rubric=list(question.rubric),
            targets=self._targets[question.id],
        )
        earlier = self._earlier.get((question.id, arm))
        # What runs in a lab differs each time, so its replies could not be replayed.
        if self._setup.lab and earlier and earlier.answered and earlier.code == record.code:
            record.result, record.trace = earlier.result, earlier.trace
        specs = (self._setup.model, self._setup.judge_model, self._setup.grader_model)
        services, trial = self._services, f"{question.id} {arm}"
        models = [
            Metered(await services.model(s), ledger, trial, services.check_tokens)
            for s in specs
            if s
        ]
        options, examples = self._options, self._examples[question.id] if arm == "learned" else []
        try:
            await measure(
                record,
                workspace,
                services,
                models,
                options.k,
                options.grade_context,
                examples,
                partial(self._drawn_rubric, question, models[2]) if options.rubric else None,
            )
            self._failures = 0
        except CapReachedError as error:
            self._stopped = str(error)
            return None
        except ModelError as error:
            record.error, record.metrics = str(error), {}
            self._failures += 1
            if self._failures >= MAX_FAILURES_IN_A_ROW:
                self._stopped = f"The provider failed {self._failures} times in a row. {error}"
        return record

    async def _drawn_rubric(self, question: Question, grader: Metered) -> tuple[Point, ...]:
        """The first arm to come pays for it, and the ledger gives the others the same one."""
        async with self._drawing[question.id]:
            shared = replace(grader, trial=question.id)
            return await Grader(shared, question.text).rubric_from(question.answer or "")


def _setup(services: Services, options: Options) -> Setup:
    settings = services.settings
    model = services.model_name if options.use_model else None
    for arm in options.arms:
        if arm not in ARMS:
            hint = did_you_mean(arm, ARMS)
            raise UsageError(f"There is no arm {arm!r}.{hint} The arms: {', '.join(ARMS)}.")
    if model is None and (set(options.arms) - WITHOUT_MODEL or options.grade_context):
        raise UsageError("Only the loop and search arms work with no model. Give --model.")
    if model is None and options.rubric:
        raise UsageError("Grading by rubric needs a model. Give --model.")
    if "shell" in options.arms and not settings.lab:
        raise UsageError("The shell arm runs the repository's code in the lab. Pass --lab.")
    return Setup(
        model=model,
        judge_model=model and (settings.judge_model or model),
        grader_model=model and (options.grader_model or model),
        embedding_model=settings.embedding_model,
        max_rounds=settings.max_rounds,
        max_tokens=settings.max_tokens,
        k=options.k,
        lab=settings.lab and model is not None,
        rubric=options.rubric,
        repo=options.repo and re.sub(r"(?<=://)[^/]*@", "", options.repo),
    )


def _digests(view: View) -> dict[str, str]:
    return {file.path: file.digest for file in view.snapshot.files()}
