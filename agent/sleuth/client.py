"""`Sleuth`: everything that the commands do, from Python."""

from collections.abc import AsyncGenerator, Callable, Coroutine, Iterator, Mapping, Sequence
from contextlib import aclosing, closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, TypeVar, Unpack

from sleuth.errors import SleuthError, UsageError, checked_text, validated
from sleuth.index.refresh import Progress, no_progress
from sleuth.index_settings import IndexSettings, load_index_settings
from sleuth.workspace import operations
from sleuth.workspace.operations import IndexReport, QueryReport, SearchReport
from sleuth.workspace.workspace import Workspace

if TYPE_CHECKING:
    from sleuth.judge.review import CheckReport
    from sleuth.lab.images import Record
    from sleuth.lab.protocol import Command, LabRun
    from sleuth.query.attachments import Attachment
    from sleuth.query.map.model import CodeMap
    from sleuth.research.question import Question
    from sleuth.research.result import Result
    from sleuth.runs.events import Event
    from sleuth.runs.pruning import Pruned
    from sleuth.settings import Settings
    from sleuth.state.examples import LearnedExample
    from sleuth.state.runs import Mark, Runs
    from sleuth.workspace.impact.report import Impact

T = TypeVar("T")


class AskOptions(TypedDict, total=False):
    """As `Sleuth.stream` takes them."""

    deep: bool
    mode: str
    ask_back: bool
    attach: "Sequence[str | Path | Attachment]"


class Sleuth:
    """Questions about one repository: a folder, a git URL, or by default the tree we stand in.

    With a shared store it may also be the name of a repository there.
    Keywords are settings, and take precedence as flags do. Every call refreshes the index first.
    """

    def __init__(
        self,
        repo: str | Path | None = None,
        *,
        rev: str | None = None,
        with_: Sequence[str | Path] | None = None,
        **settings: object,
    ) -> None:
        """`rev` is read in place of the working tree. `with_` names more repositories to read."""
        self._workspace = open_workspace(repo, load_index_settings(**settings), rev, with_)

    @cached_property
    def settings(self) -> "Settings":
        return self._workspace.settings

    @property
    def root(self) -> Path | None:
        """The folder that holds the files: Sleuth's own clone for a URL, None for a stored name."""
        repository = self._workspace.repository
        return repository.root if repository else None

    def ask(self, question: str, **options: Unpack[AskOptions]) -> "Result":
        """With `ask_back`, the result may be a question: see `Result.ask`, and `reply`."""
        return _wait_for(lambda: self.ask_async(question, **options))

    async def ask_async(self, question: str, **options: Unpack[AskOptions]) -> "Result":
        return await _result_of(self.stream(question, **options))

    def stream(
        self,
        question: str,
        *,
        deep: bool = False,
        mode: str = "code",
        ask_back: bool = False,
        attach: "Sequence[str | Path | Attachment]" = (),
    ) -> "AsyncGenerator[Event, None]":
        """The events of one question. Closing the stream cancels the question."""
        from sleuth.query.attachments import Attachment, read_attachment
        from sleuth.research.approach import Approach
        from sleuth.research.question import Question

        how = validated(Approach, deep=deep, mode=mode, ask_back=ask_back)
        files = [attach] if isinstance(attach, str | Path | Attachment) else attach
        asked = validated(
            Question,
            message=checked_text(question, "question"),
            deep=how.deep,
            research_mode=how.mode,
            ask_back=how.ask_back,
            attachments=[f if isinstance(f, Attachment) else read_attachment(f) for f in files],
            folder=self._workspace.current_folder(),
        )
        return self._events(asked)

    def reply(self, run_id: str, text: str) -> "Result":
        """Go on with a run that asked back. `text` is an option's number, or your own words."""
        return _wait_for(lambda: _result_of(self.stream_reply(run_id, text)))

    def stream_reply(self, run_id: str, text: str) -> "AsyncGenerator[Event, None]":
        from sleuth.research.question import Question

        return self._events(Question(message=checked_text(text, "reply"), reply_to=run_id))

    async def _events(self, question: "Question") -> "AsyncGenerator[Event, None]":
        """Each question has services of its own, as it may have an event loop of its own."""
        from sleuth.runs.runner import ONE_USER, LocalRunner
        from sleuth.runs.services import Services

        async with (
            aclosing(Services(self.settings)) as services,
            aclosing(LocalRunner(ONE_USER).stream(question, self._workspace, services)) as events,
        ):
            async for event in events:
                if event.type not in ("started", "done"):
                    yield event
        yield event  # once all is closed, since a reader may stop here and not close the stream

    def check(
        self,
        text: str,
        *,
        file: str | Path | None = None,
        use_model: bool = True,
        evidence: bool = False,
        progress: Progress = no_progress,
    ) -> "CheckReport":
        """Judge any text. `file` is its own path; `evidence` finds lines even with no model."""
        from sleuth.runs.check import check_text
        from sleuth.runs.services import Services

        async def run() -> "CheckReport":
            async with aclosing(Services(self.settings)) as services:
                return await check_text(
                    text,
                    self._workspace,
                    services,
                    file=str(file) if file else None,
                    use_model=use_model,
                    evidence=evidence,
                    progress=progress,
                )

        return _wait_for(run)

    def mark(self, run_id: str, mark: "Mark | None") -> None:
        """`good` ranks the run's programs first as examples, and `bad` removes them."""
        if mark not in ("good", "bad", None):
            raise UsageError("A mark is 'good', 'bad' or None.")
        with saved_runs(self.settings) as runs:
            runs.mark(runs.get(run_id).id, mark)

    def examples(self) -> "list[LearnedExample]":
        """The programs learned from earlier runs: those marked good, then the newest."""
        with saved_runs(self.settings) as runs:
            return runs.examples(self._workspace.label).list()

    def clear_examples(self) -> int:
        """How many there were."""
        with saved_runs(self.settings) as runs:
            return runs.examples(self._workspace.label).clear()

    def index(self, *, embed: bool = False, progress: Progress = no_progress) -> IndexReport:
        always = bool(self._workspace.shared) and self.settings.embeds
        report = operations.index(self._workspace, progress, embed=embed or always)
        if embed and report.embedding_error:
            raise SleuthError(report.embedding_error)
        return report

    def search(
        self,
        text: str,
        top_k: int = 10,
        mode: str = "hybrid",
        alpha: float | None = None,
        *,
        progress: Progress = no_progress,
    ) -> SearchReport:
        from sleuth.query.plans import Search

        text = checked_text(text, "search")
        step = validated(Search, text=text, top_k=top_k, mode=mode, alpha=alpha)
        return operations.search(self._workspace, step, progress=progress)

    def query(self, code: str, *, progress: Progress = no_progress) -> QueryReport:
        """Run one query program in the sandbox."""
        from sleuth.sandbox.pool import SandboxPool

        sandboxes, lab = SandboxPool(self.settings), self.settings.lab
        return _wait_for(
            lambda: operations.run_program(self._workspace, sandboxes, code, progress, lab=lab)
        )

    def impact(
        self,
        rev: str | None = None,
        *,
        diff: str | None = None,
        coverage: str | Path | None = None,
        exhaustive: bool = False,
        progress: Progress = no_progress,
    ) -> "Impact":
        """What a commit, a range or a diff touches; by default, the uncommitted work."""
        from sleuth.workspace.impact import impact

        return impact(
            self._workspace,
            rev,
            diff=diff,
            coverage=coverage,
            exhaustive=exhaustive,
            progress=progress,
        )

    def map(
        self,
        path: str | Path | None = None,
        *,
        use_model: bool = True,
        progress: Progress = no_progress,
    ) -> "CodeMap":
        """The components of the repository, or of one folder in it, and how they fit together.

        If a model is set, it describes each of them, and the result is a `DescribedMap`.
        """
        from sleuth.llm.providers import choose_model

        inside = None if path is None else str(path)
        if not (use_model and choose_model(self.settings)):
            return operations.map_of(self._workspace, inside, progress)
        from sleuth.runs.describe import describe_map
        from sleuth.runs.services import Services

        async def run() -> "CodeMap":
            async with aclosing(Services(self.settings)) as services:
                return await describe_map(self._workspace, services, inside, progress=progress)

        return _wait_for(run)

    def prune(
        self, *, older_than: int | None = None, unused: int | None = 30, dry_run: bool = False
    ) -> "Pruned":
        """Free the caches of all repositories. Runs and conversations go only with `older_than`."""
        from sleuth.runs.pruning import prune

        return prune(self.settings, older_than=older_than, unused=unused, dry_run=dry_run)

    def setup_lab(
        self,
        image: str | None = None,
        command: str | None = None,
        *,
        show: Callable[[str], None] = lambda _: None,
    ) -> "Record":
        """Make the lab's image. Unlike the command, it does not ask before it runs the install."""
        from sleuth.lab.opening import needed_checkout
        from sleuth.lab.setup import build, propose

        repository = needed_checkout(self._workspace.repository)
        plan = propose(repository, self.settings, image, command)
        return build(plan, repository, self.settings, show)

    def run_in_lab(
        self,
        command: "Command",
        files: Mapping[str, str] | None = None,
        seconds: float | None = None,
    ) -> "LabRun":
        """Run one command as `rag.run` would, in a container of its own."""
        from sleuth.lab.opening import open_lab

        async def run() -> "LabRun":
            lab = open_lab(self._workspace.repository, self.settings)
            try:
                return await lab.run(command, files, seconds)
            finally:
                await lab.close()

        return _wait_for(run)

    def export(self, *, progress: Progress = no_progress) -> Iterator[dict[str, object]]:
        """Every scope, then every edge."""
        from sleuth.query.export import export

        # Read whole, so that damage is mended before the first record goes out.
        return iter(self._workspace.read(lambda view: list(export(view.snapshot)), progress))


def open_workspace(
    repo: str | Path | None,
    settings: IndexSettings,
    rev: str | None,
    others: Sequence[str | Path] | None,
) -> Workspace:
    """For the user's own machine, where each repository may be a folder or a URL."""
    named = [others] if isinstance(others, str | Path) else others or ()
    return Workspace(repo, settings).reading(rev, [Workspace(name, settings) for name in named])


@contextmanager
def saved_runs(settings: "Settings") -> "Iterator[Runs]":
    from sleuth.state.database import open_state
    from sleuth.state.runs import Runs

    with closing(open_state(settings)) as database:
        yield Runs(database, settings.tenant)


async def _result_of(stream: "AsyncGenerator[Event, None]") -> "Result":
    async with aclosing(stream) as events:
        async for event in events:
            if event.type == "done":
                return event.result
    raise AssertionError("a run ends with `done` or raises")


def _wait_for(start: Callable[[], Coroutine[Any, Any, T]]) -> T:
    """Run to the end, also where a loop is already running, as in a notebook."""
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(lambda: asyncio.run(start())).result()
    return asyncio.run(start())
