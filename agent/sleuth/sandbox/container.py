"""Runs programs in a Docker container that holds no data, keys, mounts or network."""

import asyncio
import json
import uuid
from collections.abc import Callable, Iterator
from typing import Any

import docker
from docker.types import LogConfig, Ulimit

from sleuth.resources import asset_folder
from sleuth.sandbox import engine
from sleuth.sandbox.interpreter import (
    PRELUDE,
    Exchange,
    Failure,
    Stopped,
    Unavailable,
    client_files,
    one_line,
    out_of_memory,
)
from sleuth.sandbox.pipe import Done, Ended, Message, Pipe, Request, Splitter
from sleuth.sandbox.protocol import Limits, SandboxName
from sleuth.threads import in_thread

LABEL = "sleuth.sandbox"
NOBODY = "65534:65534"
START_SECONDS = 30
KILLED = -9


class DockerInterpreter:
    name: SandboxName = "docker"
    needs_rewrite = False

    def __init__(self, image: str, limits: Limits, notify: Callable[[str], None]) -> None:
        self._image = image
        self._limits = limits
        self._notify = notify
        # Named beforehand, so that it can be removed even if the engine's answer never came.
        self._container = f"sleuth-{uuid.uuid4().hex[:16]}"
        self._api: docker.APIClient | None = None
        self._launch: asyncio.Future[None] | None = None
        self._pipe: Pipe | None = None
        # Quoting a request in its message can double it. `Exchange` refuses what is just too large.
        self._splitter = Splitter(4 * limits.message_bytes)
        self._unread: Iterator[Message | str] = iter(())
        self._programs = 0

    async def start(self) -> None:
        api = self._api = await in_thread(engine.connect)
        await engine.ensure_image(api, self._image, self._notify)
        self._launch = in_thread(lambda: self._create_and_start(api))
        try:
            await asyncio.shield(self._launch)
        except engine.ENGINE_ERRORS as error:
            raise self._unusable(engine.reason(error)) from None
        await self._load_client()

    def _create_and_start(self, api: docker.APIClient) -> None:
        engine.remove_abandoned(api, LABEL)
        runner = (asset_folder("sandbox") / "runner.py").read_text(encoding="utf-8")
        api.create_container(
            self._image,
            name=self._container,
            entrypoint=["python3", "-I", "-c", runner],
            user=NOBODY,
            working_dir="/",
            labels={LABEL: ""},
            healthcheck={"test": ["NONE"]},
            use_config_proxy=False,  # a proxy's address can hold a password
            # These two make the engine close stdin when the host goes, however it goes.
            stdin_open=True,
            detach=False,
            host_config=_isolation(api, self._limits),
        )
        streams = {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}
        self._pipe = Pipe(api.attach_socket(self._container, params=streams))
        api.start(self._container)

    async def _load_client(self) -> None:
        output = _Output()
        exchange = Exchange(output, Limits(seconds=START_SECONDS))
        try:
            setup = {"files": client_files(), "memory_bytes": self._limits.memory_mb * 2**20}
            await exchange.wait(self._write(json.dumps(setup)))
            failure = await self.execute(PRELUDE, exchange)
        except Stopped:
            last_line = output.text.strip().rpartition("\n")[2]
            raise self._unusable(one_line(last_line) or "its Python did not answer") from None
        if failure:
            raise self._unusable(one_line(f"{failure.type}: {failure.text}"))

    def _unusable(self, why: str) -> Unavailable:
        return Unavailable(f"Docker could not run {self._image} ({why})", engine.OTHER_IMAGE)

    def file_name(self) -> str:
        return f"<program-{self._programs}>"

    async def execute(self, code: str, exchange: Exchange) -> Failure | None:
        line = json.dumps({"name": self.file_name(), "code": code})
        self._programs += 1
        while True:
            await exchange.wait(self._write(line))
            match await self._next_message(exchange):
                case Request(text=text):
                    line = await exchange.answer(text)
                case Done(failure=failure):
                    return failure
                case Ended(status=status) if status == KILLED:
                    raise out_of_memory(self._limits)
                case Ended(status=status):
                    raise Stopped(f"The program ended its interpreter, with status {status}.")

    async def _write(self, line: str) -> None:
        assert self._pipe
        pipe = self._pipe
        await in_thread(lambda: pipe.write(line.encode() + b"\n"))

    async def _next_message(self, exchange: Exchange) -> Message:
        assert self._pipe
        while True:
            for item in self._unread:
                if not isinstance(item, str):
                    return item
                exchange.print(item)
            data = await exchange.wait(in_thread(self._pipe.read))
            if not data:
                raise Stopped("The program's container ended: out of memory, or stopped by hand.")
            self._unread = self._splitter.feed(data)

    async def stop(self) -> None:
        if self._launch:
            await asyncio.gather(self._launch, return_exceptions=True)
        if api := self._api:
            await in_thread(lambda: self._remove(api))

    def _remove(self, api: docker.APIClient) -> None:
        if self._pipe:
            self._pipe.close()
        if self._launch:
            engine.remove_container(api, self._container)
        api.close()


def _isolation(api: docker.APIClient, limits: Limits) -> Any:
    return api.create_host_config(
        auto_remove=True,
        network_mode="none",
        ipc_mode="none",  # no writable /dev/shm
        read_only=True,
        cap_drop=["ALL"],
        security_opt=["no-new-privileges"],
        init=False,  # the runner must be process 1
        mem_limit=limits.memory_mb * 2**20,
        memswap_limit=limits.memory_mb * 2**20,
        pids_limit=limits.processes,
        cpu_period=100_000,
        cpu_quota=100_000,
        ulimits=[Ulimit(name="core", soft=0, hard=0), Ulimit(name="nofile", soft=256, hard=256)],
        log_config=LogConfig(type="none"),  # or the engine would store the source that passes
    )


class _Output:
    """The host of the set-up program, which asks for nothing."""

    text = ""

    async def request(self, message: object) -> dict[str, Any]:
        return {"error": "No program is running."}

    def printed(self, text: str) -> None:
        self.text += text
