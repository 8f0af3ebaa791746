"""The `Sandbox` for one question: an interpreter, replaced whenever it has to be stopped."""

import asyncio
from collections.abc import Callable

from sleuth.sandbox.explaining import explain
from sleuth.sandbox.interpreter import Exchange, Interpreter, Stopped, Unavailable, out_of_memory
from sleuth.sandbox.programs import Program, Unreadable, prepare
from sleuth.sandbox.protocol import Host, Limits, Outcome, SandboxName


class Session:
    def __init__(self, create: Callable[[], Interpreter], limits: Limits) -> None:
        self._create = create
        self._limits = limits
        self._interpreter = create()
        self._running = False
        self._programs: dict[str, Program] = {}

    @property
    def name(self) -> SandboxName:
        return self._interpreter.name

    async def start(self) -> None:
        try:
            await self._interpreter.start()
        except BaseException:
            await self.close()
            raise
        self._running = True

    async def run(self, code: str, host: Host) -> Outcome:
        try:
            program = prepare(code, rewrite=self._interpreter.needs_rewrite)
        except Unreadable as error:
            return Outcome(str(error))
        try:
            if not self._running:
                await self.start()
            return Outcome(await self._execute(program, host))
        except Stopped as stopped:
            await self.close()
            return Outcome(str(stopped), variables_lost=True)
        except Unavailable as error:
            return Outcome(str(error), variables_lost=True)
        except BaseException:
            await self.close()  # the program is still waiting for a reply, or still running
            raise

    async def _execute(self, program: Program, host: Host) -> str | None:
        self._programs[self._interpreter.file_name()] = program
        failure = await self._interpreter.execute(program.code, Exchange(host, self._limits))
        if failure is None or (failure.type == "SystemExit" and not failure.text):
            return None
        if failure.type == "MemoryError":
            raise out_of_memory(self._limits)
        return explain(failure, self._programs)

    async def close(self) -> None:
        stopping = asyncio.ensure_future(self._interpreter.stop())
        self._interpreter, self._running, self._programs = self._create(), False, {}
        try:
            await asyncio.shield(stopping)
        except asyncio.CancelledError:
            await stopping  # one cancellation must not leave a container behind
            raise
