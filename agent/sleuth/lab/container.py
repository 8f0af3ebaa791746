"""A container that waits for commands, and ends when the host does. Every call here blocks."""

import contextlib
import io
import os
import threading
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import IO, Any, Literal

import docker
from docker.errors import ImageNotFound
from docker.types import LogConfig

from sleuth.lab.protocol import LabError
from sleuth.sandbox import engine
from sleuth.sandbox.interpreter import Unavailable, one_line
from sleuth.sandbox.pipe import Pipe

LABEL = "sleuth.lab"
WORK = "/work"
ROOT = "0:0"
KILLED = 137
TOOLS = ("sh", "cat", "cp", "head", "tar", "stat", "xargs")
"""What an image must have. BusyBox has them all."""

_SCRIPT_SECONDS = 300
_SCRIPT_BYTES = 200_000_000
# An image's PATH may name a folder that commands can write to, such as node_modules/.bin.
_SCRIPT_PATH = "/usr/bin:/bin:/usr/local/bin"
# The engine gives each command a process group, whose number this prints first.
_LAUNCH = f'echo $$; exec 2>&1 </dev/null; cd {WORK} && exec "$@"'


class ScriptError(LabError):
    """One of Sleuth's own scripts failed in the container."""


@dataclass(frozen=True, slots=True)
class Finished:
    exit_code: int
    output: bytes
    stopped_by: Literal["time", "output"] | None = None


def connect() -> docker.APIClient:
    try:
        return engine.connect()
    except Unavailable as error:
        raise LabError(
            f"The lab cannot start: {error.cause}. It needs Docker, so check that and DOCKER_HOST."
        ) from None


def image_config(api: docker.APIClient, image: str) -> dict[str, Any] | None:
    """None if the engine does not have the image."""
    try:
        return api.inspect_image(image).get("Config") or {}  # type: ignore[no-untyped-call]
    except ImageNotFound:
        return None


class Container:
    def __init__(self, api: docker.APIClient, user: str) -> None:
        """Commands run as `user`."""
        self.name = f"sleuth-lab-{uuid.uuid4().hex[:16]}"
        self._api = api
        self._user = user
        self._lifeline: Pipe | None = None
        self._lock = threading.Lock()
        self._removed = False

    def start(self, image: str, **limits: Any) -> None:
        api = self._api
        engine.remove_abandoned(api, LABEL)
        with self._lock:
            if self._removed:
                raise LabError("The lab is closed.")
            api.create_container(
                image,
                name=self.name,
                # The engine closes this input when the host goes, however it goes. Commands run
                # as another user, so they can neither stop the reader nor hold its pipe open.
                # Root is the exception: it has no capabilities in another user's container.
                entrypoint=["cat"],
                user=ROOT if self._user == ROOT else "65533:65533",
                stdin_open=True,
                detach=False,
                working_dir="/",
                labels={LABEL: ""},
                healthcheck={"test": ["NONE"]},
                use_config_proxy=False,  # a proxy's address can hold a password
                host_config=api.create_host_config(
                    auto_remove=True, init=True, log_config=LogConfig(type="none"), **limits
                ),
            )
            self._lifeline = Pipe(api.attach_socket(self.name, params={"stdin": 1, "stream": 1}))
            api.start(self.name)

    def run(
        self,
        arguments: Sequence[str],
        environment: Mapping[str, str],
        seconds: float,
        max_bytes: int,
        show: Callable[[bytes], None] | None = None,
    ) -> Finished:
        """Run a command in the working folder. At a limit, it and its children are killed."""
        started = False

        def pass_on(data: bytes) -> None:
            nonlocal started
            if show:
                show(data if started else data.partition(b"\n")[2])
            started = True

        done = self._execute(_LAUNCH, arguments, environment, seconds, max_bytes, show=pass_on)
        group, _, output = done.output.partition(b"\n")
        if not group.isdigit():
            raise ScriptError(one_line(done.output.decode(errors="replace")) or "it did not start")
        if done.stopped_by:
            # If no process is left to do this with, the caller's next script fails too.
            with contextlib.suppress(ScriptError):
                self.script(f"kill -9 -{int(group)}")
        return Finished(done.exit_code, output, done.stopped_by)

    def script(self, text: str, data: IO[bytes] | bytes = b"") -> str:
        """Run a script of Sleuth's own, with `data` as its input, and give its output."""
        stream = io.BytesIO(data) if isinstance(data, bytes) else data
        if size := stream.seek(0, os.SEEK_END):
            # Not every transport can close one direction, so the length marks the end.
            text = f"head -c {size} | {{ {text}\n}}"
        stream.seek(0)
        environment = {"PATH": _SCRIPT_PATH}
        done = self._execute(text, (), environment, _SCRIPT_SECONDS, _SCRIPT_BYTES, stream)
        output = done.output.decode(errors="replace")
        if done.exit_code:
            raise ScriptError(one_line(output) or f"status {done.exit_code}")
        return output

    def require_tools(self) -> None:
        self.script(
            f"for tool in {' '.join(TOOLS)}; do command -v $tool >/dev/null "
            '|| { echo "it has no $tool"; exit 1; }; done'
        )

    def unpack(self, archive: IO[bytes], folder: str) -> None:
        # tar may stop reading at the end mark, before the padding.
        self.script(f"tar -xf - -C {folder} && cat >/dev/null", archive)

    def _execute(
        self,
        script: str,
        arguments: Sequence[str],
        environment: Mapping[str, str],
        seconds: float,
        max_bytes: int,
        data: IO[bytes] | None = None,
        show: Callable[[bytes], None] | None = None,
    ) -> Finished:
        api = self._api
        # The SDK loses output that arrives with the reply's headers, so the script awaits a line.
        shell = ["/bin/sh", "-c", f"read -r _\n{script}", "sh", *arguments]
        created = api.exec_create(
            self.name, shell, stdin=True, user=self._user, environment=dict(environment)
        )["Id"]
        pipe = Pipe(api.exec_start(created, socket=True))
        pipe.write(b"\n")
        late = threading.Event()

        def give_up() -> None:
            late.set()
            pipe.close()

        timer = threading.Timer(seconds, give_up)
        timer.daemon = True
        timer.start()
        if data:  # in a thread, since a script may write before it has read everything
            threading.Thread(target=_feed, args=(pipe, data), daemon=True).start()
        output = bytearray()
        try:
            while len(output) <= max_bytes and (chunk := pipe.read()):
                output += chunk
                if show:
                    show(chunk)
        finally:
            timer.cancel()
            pipe.close()
        if late.is_set():
            return Finished(KILLED, bytes(output), "time")
        if len(output) > max_bytes:
            return Finished(KILLED, bytes(output), "output")
        code = api.exec_inspect(created)["ExitCode"]
        if code is None:
            raise ScriptError("the engine gave no exit status")
        return Finished(code, bytes(output))

    def remove(self) -> None:
        """Any thread may call this at any time. It ends the commands that are running."""
        with self._lock:
            self._removed = True
            if self._lifeline:
                self._lifeline.close()
            engine.remove_container(self._api, self.name)


def _feed(pipe: Pipe, data: IO[bytes]) -> None:
    with contextlib.suppress(ValueError):  # the script failed, and the caller closed the file
        while chunk := data.read(1 << 20):
            pipe.write(chunk)
