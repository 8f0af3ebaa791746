"""Whether the services that a process needs answer, asked afresh each time."""

import asyncio
import logging
import shutil
from collections.abc import Awaitable, Callable

from sleuth.errors import SleuthError, Unreachable
from sleuth.runs.services import Services
from sleuth.state.tenants import Tenants
from sleuth.threads import in_thread

PROBE_SECONDS = 4
MIN_FREE_MB = 32
Probe = Callable[[], Awaitable[object]]

_log = logging.getLogger(__name__)


class Readiness:
    def __init__(self, services: Services, **more: Probe) -> None:
        self._services = services
        self._probes: dict[str, Probe] = {state_name(services): lambda: in_thread(self._state)}
        if services.settings.store_url:
            self._probes["Neo4j"] = lambda: in_thread(self._store)
        self._probes |= {"disk": lambda: in_thread(self._disk), **more}
        self._said: dict[str, str] = {}
        self._running: dict[str, asyncio.Task[SleuthError | None]] = {}

    async def failures(self, *names: str) -> dict[str, SleuthError | None]:
        """Of those named, or of all. Callers at the same time share one probe."""
        for name in (wanted := names or tuple(self._probes)):
            if name not in self._running or self._running[name].done():
                self._running[name] = asyncio.create_task(self._probe(name))
        found = await asyncio.gather(*(asyncio.shield(self._running[name]) for name in wanted))
        return dict(zip(wanted, found, strict=True))

    async def require(self, *names: str) -> None:
        for failure in filter(None, (await self.failures(*names)).values()):
            # A new one, as the callers share the failure, and each raise adds to its traceback.
            raise (Unreachable if isinstance(failure, Unreachable) else SleuthError)(str(failure))

    async def _probe(self, name: str) -> SleuthError | None:
        failure: SleuthError | None = None
        try:
            async with asyncio.timeout(PROBE_SECONDS):
                await self._probes[name]()
        except TimeoutError:
            failure = silent(name)
        except SleuthError as error:
            failure = error
        if failure and str(failure) != self._said.get(name):
            _log.warning("%s", failure)
        self._said[name] = str(failure or "")
        return failure

    def _state(self) -> None:
        Tenants(self._services.database()).identify("")

    def _disk(self) -> None:
        """Reading still works on a full disk, but no run can be saved and no index updated."""
        home = self._services.settings.home
        try:
            free = shutil.disk_usage(next(at for at in (home, *home.parents) if at.exists())).free
        except OSError as error:
            raise SleuthError(f"Cannot use {home}: {error.strerror}. Check its disk.") from None
        if free < MIN_FREE_MB * 2**20:
            raise SleuthError(
                f"The disk that holds {home} has under {MIN_FREE_MB} MB free. "
                "Free some space, as with `sleuth prune`."
            )

    def _store(self) -> None:
        from sleuth.store.neo4j.connection import connect

        connect(self._services.settings).run("RETURN 1")


def state_name(services: Services) -> str:
    return "PostgreSQL" if services.settings.state_url else "SQLite"


def silent(service: str) -> Unreachable:
    return Unreachable(f"{service} did not answer within {PROBE_SECONDS} s. Check it.")
