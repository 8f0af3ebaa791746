"""A worker's evaluation. Its files are kept in the state, so that any process can serve them."""

import asyncio
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from sleuth.cluster.payloads import OUTPUTS, Batch, Finished
from sleuth.errors import SleuthError, Unreachable
from sleuth.evaluation.runner import Options, evaluate
from sleuth.research.events import Emit, Progress
from sleuth.runs.services import Services
from sleuth.state.jobs import Job, Jobs
from sleuth.state.outages import retried
from sleuth.threads import abandon, in_thread
from sleuth.workspace.workspace import Workspace

_PAID = "calls.jsonl"
"""The model's replies so far. Another attempt replays them instead of paying again."""
_REPORT_SECONDS = 2


async def run_batch(
    job: Job, batch: Batch, workspace: Workspace, services: Services, emit: Emit
) -> Finished:
    latest = [Progress(stage="starting", done=0, total=0)]
    if batch.use_model and services.model_name is None:
        raise SleuthError("The worker has no model. Set one, or send `use_model` as false.")
    options = Options(
        arms=list(dict.fromkeys(batch.arms)),
        use_model=batch.use_model,
        learn=batch.learn,
        k=batch.k,
        max_total_tokens=batch.max_total_tokens,
        workspace=workspace,
    )

    def progress(stage: str, done: int, total: int) -> None:
        latest[0] = Progress(stage=stage, done=done, total=total)

    with TemporaryDirectory(prefix="sleuth-") as scratch:
        folder = _Folder(Path(scratch), job, services)
        await in_thread(folder.prepare, batch)
        running = asyncio.create_task(
            evaluate(folder.questions, folder.out, services, options, progress)
        )
        try:
            reported = None
            while not (await asyncio.wait([running], timeout=_REPORT_SECONDS))[0]:
                if latest[0] != reported:
                    emit(reported := latest[0])
                await folder.checkpoint()
            summary = running.result()
        except BaseException:
            await abandon(running)
            await folder.checkpoint()
            raise
        await in_thread(retried(folder.keep_outputs))
    if not summary.whole:
        failed = sum(figures.failed for figures in summary.arms.values())
        raise SleuthError(
            f"{failed} failed at the provider, {summary.not_run} not run. {summary.stopped} "
            "The job's files hold the rest; a new job starts from the first question."
        )
    return Finished(result=summary.model_dump(mode="json"))


class _Folder:
    def __init__(self, root: Path, job: Job, services: Services) -> None:
        self.questions, self.out = root / "questions.jsonl", root / "out"
        self._job = job
        self._services = services
        self._kept = 0

    def prepare(self, batch: Batch) -> None:
        lines = (question.model_dump_json() + "\n" for question in batch.questions)
        self.questions.write_text("".join(lines), encoding="utf-8")
        self.out.mkdir()
        self._kept = (self.out / _PAID).write_bytes(self._jobs().file(self._job.id, _PAID) or b"")

    async def checkpoint(self) -> None:
        def keep() -> None:
            if (self.out / _PAID).stat().st_size > self._kept:
                paid = (self.out / _PAID).read_bytes()
                self._jobs().keep_files(self._job.id, {_PAID: paid})
                self._kept = len(paid)

        with suppress(Unreachable):  # the next one may succeed
            await in_thread(keep)

    def keep_outputs(self) -> None:
        files = {name: (self.out / name).read_bytes() for name in OUTPUTS}
        self._jobs().keep_files(self._job.id, files | {_PAID: b""})

    def _jobs(self) -> Jobs:
        return Jobs(self._services.database(), self._job.tenant)
