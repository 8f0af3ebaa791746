"""Everything that a server holds for itself or for one tenant. A request is handed only this."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack, aclosing, suppress
from typing import TYPE_CHECKING, Self, TypeVar

from sleuth.errors import FieldError, NotFound, Overloaded, needs_extra
from sleuth.research.question import Question
from sleuth.runs.live import LiveRun
from sleuth.runs.readiness import Readiness
from sleuth.runs.runner import LocalRunner, RunLimits, Runner
from sleuth.runs.services import Services
from sleuth.server.repositories import HostedWorkspace, Repositories
from sleuth.server.shares import Share, Shares
from sleuth.settings import Settings
from sleuth.sources import Registered, Source
from sleuth.state.conversations import Conversation, Conversations, UnknownConversation
from sleuth.state.examples import Examples
from sleuth.state.protocol import StateError
from sleuth.state.runs import Mark, Run
from sleuth.threads import abandon, in_thread
from sleuth.workspace.status import RepositoryState

if TYPE_CHECKING:
    from sleuth.cluster.client import JobClient
    from sleuth.cluster.connection import Cluster

T = TypeVar("T")

MAX_READS = 64


class Runtime:
    def __init__(
        self,
        sources: Sequence[Source],
        services: Services,
        runner: Runner,
        jobs: "JobClient | None",
        share: Share,
    ) -> None:
        """Blocks while URLs are cloned. Only a server with a queue has `jobs`."""
        self.settings = services.settings
        self.services = services
        self.runner = runner
        self.jobs = jobs
        self.share = share
        self.repositories = Repositories(sources, self.settings)
        self._reads = 0

    async def read(self, reader: Callable[[], T]) -> T:
        """Run a blocking read of an index. It may wait for indexing, so their number is bounded."""
        if self._reads >= MAX_READS:
            raise Overloaded(f"{MAX_READS} reads are in progress. Try again in a few seconds.")
        self._reads += 1
        reading = self.share.start(reader)
        reading.add_done_callback(self._read_ended)
        return await asyncio.shield(reading)

    async def compute(self, work: Callable[[], T]) -> T:
        """Run work that needs only the processor. If its caller leaves first, it never begins."""
        return await self.share.compute(work)

    async def state_of(self, workspace: HostedWorkspace) -> RepositoryState:
        return await self.jobs.state_of(workspace) if self.jobs else workspace.state

    async def workspace_for(self, question: Question, repo: str | None) -> HostedWorkspace:
        """With no repository named, that of the run replied to or of the conversation."""
        if question.reply_to is not None:
            workspace, _ = await self.saved_run(question.reply_to, "reply_to")
            if repo is not None and self.repositories.get(repo) is not workspace:
                raise FieldError("repo", f"The run {question.reply_to} is about {workspace.name}.")
            repo = workspace.name
        if question.conversation_id is None:
            return self.repositories.get(repo)
        workspace, _ = await self.find_conversation(question.conversation_id, repo)
        return workspace

    async def conversations(
        self, workspace: HostedWorkspace, use: Callable[[Conversations], T]
    ) -> T:
        return await in_thread(lambda: use(self.services.conversations(workspace.label)))

    async def find_conversation(
        self, conversation_id: str, repo: str | None
    ) -> tuple[HostedWorkspace, Conversation]:
        """With no repository named, whichever has it."""
        for workspace in self.repositories if repo is None else [self.repositories.get(repo)]:
            with suppress(UnknownConversation):
                return workspace, await self.conversations(
                    workspace, lambda c: c.get(conversation_id)
                )
        place = "" if repo is None else f" about {repo}"
        raise NotFound(
            "conversation_id", f"There is no conversation {conversation_id[:64]!r}{place}."
        )

    async def live_run(self, run_id: str) -> LiveRun | None:
        run = await self.runner.find(run_id)
        return run if run and self.repositories.labelled(run.repository) else None

    async def saved_run(self, run_id: str, field: str = "run_id") -> tuple[HostedWorkspace, Run]:
        run = await in_thread(lambda: self.services.runs().find(run_id))
        if run and (workspace := self.repositories.labelled(run.repository)):
            return workspace, run
        raise NotFound(field, f"There is no run {run_id[:64]!r}.")

    async def standing(self, run: LiveRun) -> tuple[str, Mark | None]:
        """Its status and mark. Replies and marks come later, so only the saved run has them."""
        with suppress(StateError):  # the result's notes say if it could not be saved
            saved = await in_thread(lambda: self.services.runs().standings([run.id]))
            status, mark = saved.get(run.id, (run.status, None))
            return status if status in ("waiting", "answered") else run.status, mark
        return run.status, None

    async def mark(self, run_id: str, mark: Mark | None) -> None:
        await self.saved_run(run_id)
        await in_thread(lambda: self.services.runs().mark(run_id, mark))

    async def examples(self, repo: str | None, use: Callable[[Examples], T]) -> T:
        label = self.repositories.get(repo).label
        return await in_thread(lambda: use(self.services.runs().examples(label)))

    def _read_ended(self, reading: "asyncio.Future[T]") -> None:
        self._reads -= 1


class Host:
    """What one server process has: the parts that its tenants share, and its own runtime."""

    def __init__(
        self, sources: Sequence[Source], settings: Settings, limits: RunLimits | None = None
    ) -> None:
        """This blocks. Indexing begins, in the background, on entering."""
        self.services = Services(settings, spare_sandbox=True)
        self.has_model = self.services.model_name is not None
        self._limits = limits
        self._cluster: Cluster | None = None
        self._stack = AsyncExitStack()
        if settings.queue_url:
            self._cluster, sources = _join_cluster(sources, self.services)
        self.readiness = self._cluster.readiness if self._cluster else Readiness(self.services)
        self.shares = Shares()
        self.own = Runtime(
            sources, self.services, *self.runner_for(self.services), self.shares.of("")
        )

    def runner_for(self, services: Services) -> "tuple[Runner, JobClient | None]":
        if self._cluster is None:
            return LocalRunner(self._limits), None
        from sleuth.cluster.client import JobClient
        from sleuth.cluster.runner import QueueRunner

        jobs = JobClient(self._cluster, services)
        return QueueRunner(jobs), jobs

    async def __aenter__(self) -> Self:
        stack = self._stack
        await stack.enter_async_context(aclosing(self.services))
        await stack.enter_async_context(self.own.repositories)
        if self._cluster:
            await stack.enter_async_context(aclosing(self._cluster.bus))
        preparing = asyncio.create_task(self.services.prepare(answers=self._cluster is None))
        stack.push_async_callback(abandon, preparing)
        stack.push_async_callback(self.own.runner.close)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stack.aclose()


def _join_cluster(
    sources: Sequence[Source], services: Services
) -> "tuple[Cluster, Sequence[Registered]]":
    """Queues the indexing of the server's own repositories. A tenant's is queued as it is added."""
    with needs_extra("SLEUTH_QUEUE_URL"):
        from sleuth.cluster.connection import Cluster
    from sleuth.cluster.payloads import IndexPayload, place
    from sleuth.state.jobs import Jobs
    from sleuth.workspace.registration import joined, register

    cluster, settings = Cluster(services), services.settings
    named = joined((), (register(str(source or "."), settings) for source in sources))
    for repository in named:
        if repository.source:
            place(Jobs(services.database(), settings.tenant), IndexPayload(repository=repository))
    return cluster, named
