"""A question's lab. Until it is used it costs nothing, not even the import of Docker's SDK."""

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import TYPE_CHECKING

from sleuth.index.repository import Repository
from sleuth.lab.arguments import checked_order
from sleuth.lab.protocol import Command, Lab, LabError, LabRun, command_line
from sleuth.settings import Settings
from sleuth.threads import in_thread, to_the_end

if TYPE_CHECKING:
    from sleuth.lab.session import Session

Notify = Callable[[str], None]


def open_lab(
    repository: Repository | None, settings: Settings, notify: Notify | None = None
) -> Lab:
    """The caller has made sure that the user asked for a lab, and closes it."""
    return _LazyLab(repository, settings, notify)


def needed_checkout(repository: Repository | None) -> Repository:
    if repository is None:
        raise LabError("The lab needs a checkout, and only the shared index has this code.")
    return repository


class _LazyLab:
    def __init__(
        self, repository: Repository | None, settings: Settings, notify: Notify | None
    ) -> None:
        self._repository = repository
        self._settings = settings
        self._notify = notify
        self._session: Session | None = None
        self._closed = False
        self._told: set[str] = set()

    async def run(
        self,
        command: Command,
        files: Mapping[str, str] | None = None,
        seconds: float | None = None,
    ) -> LabRun:
        order = checked_order(command, files, seconds)
        session = await self._open()
        return await in_thread(session.run, command_line(command), order)

    async def check(self) -> str | None:
        try:
            await self._open()
        except LabError as error:
            return str(error)
        return None

    async def describe(self) -> str:
        return (await self._open()).description

    async def close(self) -> None:
        self._closed = True
        if self._session:
            await to_the_end(in_thread(self._session.close))

    async def _open(self) -> "Session":
        repository = needed_checkout(self._repository)
        await in_thread(import_module, "sleuth.lab.session")  # a slow import
        from sleuth.lab.session import Session

        if self._closed:
            raise LabError("The lab is closed.")
        session = self._session = self._session or Session(repository, self._settings)
        stale = await in_thread(session.prepare)
        if stale and self._notify and stale not in self._told:
            self._told.add(stale)
            self._notify(stale)
        return session
