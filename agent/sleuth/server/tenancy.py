"""Finds the tenant of a key, and keeps for each tenant a runtime that holds only what is its."""

import asyncio
import logging
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager, suppress
from typing import Any, Self

from sleuth.errors import SleuthError, Stopping
from sleuth.logs import fields
from sleuth.runs.events import failure_of
from sleuth.runs.readiness import PROBE_SECONDS, silent, state_name
from sleuth.runs.runner import Runner
from sleuth.server.runtime import Host, Runtime
from sleuth.state.tenants import Tenant, Tenants
from sleuth.threads import abandon, in_thread

WATCH_SECONDS = 2
_LOOKUPS_AT_ONCE = 2

_log = logging.getLogger(__name__)


class _Revision:
    """One revision of a tenant's terms. Its runner, with the live runs, passes on to the next."""

    def __init__(self, tenant: Tenant, host: Host, before: "_Revision | None") -> None:
        self.tenant = tenant
        self.services = host.services.for_tenant(tenant)
        runner, self.jobs = host.runner_for(self.services)
        self.runner: Runner = before.runner if before else runner
        self.share = host.shares.of(tenant.id)
        self.requests = 0
        self.opening = asyncio.create_task(self._open())

    @property
    def failed(self) -> bool:
        return self.opening.done() and isinstance(self.opening.result(), SleuthError)

    async def close(self) -> None:
        if isinstance(opened := await abandon(self.opening), Runtime):
            await opened.repositories.__aexit__()

    async def _open(self) -> Runtime | SleuthError:
        try:
            sources = self.tenant.terms.repositories
            runtime = await in_thread(
                Runtime, sources, self.services, self.runner, self.jobs, self.share
            )
            await runtime.repositories.__aenter__()
            return runtime
        except SleuthError as error:
            _log.warning("%s", error, extra=fields(tenant=self.tenant.id))
            return SleuthError(str(error))  # whatever its kind, the request is not at fault
        except Exception as error:  # one tenant's trouble must not end the watch over the others
            return SleuthError(failure_of(error).message)


class Tenancy:
    """Entering it enters the host too."""

    def __init__(self, host: Host) -> None:
        self.host = host
        self.in_force = False
        """A tenant exists, or did: removing the last one must not open the server to all."""
        self._current: dict[str, _Revision] = {}
        self._retiring: set[_Revision] = set()
        self._tasks: set[asyncio.Task[None]] = set()
        self._lookups = asyncio.Semaphore(_LOOKUPS_AT_ONCE)  # anybody can ask for one
        self._answers = 0
        self._closed = False

    @property
    def active_runs(self) -> int:
        return sum(len(runner.running_here) for runner in self._runners())

    async def identify(self, key: str) -> Tenant | None:
        """From the database each time, so that a replaced key stops working at once."""
        if self._closed:
            raise Stopping
        lookup = asyncio.create_task(self._look_up(key))
        try:
            while not lookup.done():  # a long line that moves is load, and not an outage
                before = self._answers
                await asyncio.wait([lookup], timeout=PROBE_SECONDS)
                if not lookup.done() and self._answers == before:
                    raise silent(state_name(self.host.services))
        finally:
            lookup.cancel()
        tenant, some = lookup.result()
        self._answers += 1
        self.in_force |= some
        return tenant

    @asynccontextmanager
    async def visit(self, tenant: Tenant | None) -> AsyncIterator[Runtime]:
        """With no tenant, the server's own. It stays open until the block ends."""
        if tenant is None:
            own_id = self.host.services.settings.tenant
            if any(revision.tenant.id == own_id for revision in self._current.values()):
                raise SleuthError(
                    f"The tenant {own_id!r} has the id that SLEUTH_API_KEYS stands for. Use that "
                    "tenant's key, or give the server another SLEUTH_TENANT."
                )
            yield self.host.own
            return
        revision = self._revision(tenant, retry=True)
        revision.requests += 1
        try:
            await asyncio.wait([revision.opening])
            opened = Stopping() if revision.opening.cancelled() else revision.opening.result()
            if isinstance(opened, SleuthError):
                raise opened
            yield opened
        finally:
            revision.requests -= 1

    async def __aenter__(self) -> Self:
        await self.host.__aenter__()
        self._spawn(self._watch())
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        await asyncio.gather(*map(abandon, list(self._tasks)))
        await asyncio.gather(*(runner.close() for runner in self._runners()))
        await asyncio.gather(*(each.close() for each in (*self._current.values(), *self._retiring)))
        await self.host.__aexit__()

    def _runners(self) -> set[Runner]:
        revisions = (*self._current.values(), *self._retiring)
        return {self.host.own.runner, *(revision.runner for revision in revisions)}

    def _tenants(self) -> Tenants:
        return Tenants(self.host.services.database())

    async def _look_up(self, key: str) -> tuple[Tenant | None, bool]:
        await self._lookups.acquire()
        lookup = in_thread(lambda: self._tenants().identify(key))
        lookup.add_done_callback(lambda _: self._lookups.release())
        lookup.add_done_callback(asyncio.Future.exception)  # its caller may have left
        return await asyncio.shield(lookup)

    def _revision(self, tenant: Tenant, *, retry: bool) -> _Revision:
        if self._closed:
            raise Stopping
        old = self._current.get(tenant.uid)
        if old and old.tenant.revision >= tenant.revision and not (retry and old.failed):
            return old
        new = self._current[tenant.uid] = _Revision(tenant, self.host, old)
        if old:
            self._retiring.add(old)
            self._spawn(self._retire(old, removed=False))
        return new

    async def _retire(self, revision: _Revision, *, removed: bool) -> None:
        for run in revision.runner.running_here if removed else ():
            await revision.runner.cancel(run)
        while revision.requests:
            await asyncio.sleep(0.1)
        for run in revision.runner.running_here:
            await run.outcome()
        await revision.close()
        if removed:
            self.host.services.forget(revision.tenant)
        self._retiring.discard(revision)

    async def _watch(self) -> None:
        """So that a new tenant's indexing begins unasked, and a removed one's work ends."""
        while True:
            known = set(self._current)  # one that opens during the listing may be missing from it
            with suppress(SleuthError):  # requests report it
                tenants = await in_thread(lambda: self._tenants().list())
                self.in_force |= bool(tenants)
                for tenant in tenants:
                    self._revision(tenant, retry=False)
                for uid in known - {tenant.uid for tenant in tenants}:
                    self._retiring.add(revision := self._current.pop(uid))
                    self._spawn(self._retire(revision, removed=True))
            await asyncio.sleep(WATCH_SECONDS)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)
