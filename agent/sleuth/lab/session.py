"""The container of one question, and the record of each run in it. Every call here blocks."""

import re
import tempfile
import threading
import time
from dataclasses import dataclass
from typing import Any

import docker
from docker.types import Ulimit

from sleuth.index.masking import mask
from sleuth.index.repository import Repository
from sleuth.index.text import normalise
from sleuth.lab.arguments import Order
from sleuth.lab.container import (
    WORK,
    Container,
    Finished,
    ScriptError,
    connect,
    image_config,
)
from sleuth.lab.contents import describe
from sleuth.lab.images import read_record, some_of, staleness
from sleuth.lab.layout import NOBODY, OFFLINE, RESTORE
from sleuth.lab.protocol import MAX_SECONDS, LabError, LabRun
from sleuth.lab.tree import pack_files, pack_tree
from sleuth.sandbox.engine import ENGINE_ERRORS, reason
from sleuth.settings import Settings

PROCESSES = 512
CORES = 2
TOTAL_SECONDS = 1_800
MAX_OUTPUT_BYTES = 4_000_000
KEPT_CHARS = 20_000
RESET = "Its files and background processes are gone, and the next run starts from a fresh copy."

# No command can set a file's change time. The kernel's counters are those of cgroup v2, then v1.
# xargs gives 123 when a file is gone, and anything else when it could not do its work.
_INSPECT = f"""
cd {WORK} && xargs -0 -r stat -c 'file %i %z|%n' -- 2>/dev/null
case $? in 0|123) ;; *) exit 1 ;; esac
cd /sys/fs/cgroup || exit 0
for counter in pids.events pids/pids.events; do
    [ -r $counter ] && read -r _ count <$counter && echo "forks $count"
done
cat memory.events memory/memory.oom_control 2>/dev/null
exit 0
"""
_FAILURES = (ScriptError, *ENGINE_ERRORS)


@dataclass(frozen=True, slots=True)
class _State:
    stamps: dict[str, str]
    refused_forks: int
    out_of_memory: int


class Session:
    def __init__(self, repository: Repository, settings: Settings) -> None:
        self.description = ""
        """What a model is told of the lab, once it is prepared."""
        self._repository = repository
        self._settings = settings
        self._api: docker.APIClient | None = None
        self._image = ""
        self._volumes: list[str] = []
        self._stale: str | None = None
        self._container: Container | None = None
        self._paths = b""
        self._first = self._last = _State({}, 0, 0)
        self._spent = 0.0
        self._closed = False
        self._preparing, self._running = threading.Lock(), threading.Lock()

    def prepare(self) -> str | None:
        """Find the engine and the image. Gives a warning if the image is out of date."""
        with self._preparing:
            if self._image:
                return self._stale
            image, record = self._settings.lab_image, None
            if not image:
                record = read_record(self._repository, self._settings)
                if record is None:
                    name = self._repository.name
                    raise LabError(f"{name} has no lab image. Make one with `sleuth lab setup`.")
                image = record.image
                self._stale = staleness(record, self._repository, self._settings)
            self._api = self._api or connect()
            try:
                config = image_config(self._api, image)
            except ENGINE_ERRORS as error:
                raise LabError(f"Docker cannot find the image {image}: {reason(error)}.") from None
            if config is None:
                cure = "Pull it" if self._settings.lab_image else "Run `sleuth lab setup` again"
                raise LabError(f"Docker does not have the lab image {image}. {cure}.")
            self.description = describe(record, self._settings)
            self._image, self._volumes = image, list(config.get("Volumes") or ())
            return self._stale

    def run(self, command: str, order: Order) -> LabRun:
        with self._running:
            seconds = min(order.seconds, TOTAL_SECONDS - self._spent)
            if seconds <= 0:
                raise LabError(f"This question has used its {TOTAL_SECONDS:,} seconds in the lab.")
            notes = [] if self._container else self._start()
            began = time.monotonic()
            done = self._execute(order, seconds)
            elapsed = time.monotonic() - began
            self._spent += elapsed
            notes += _limits_reached(done, seconds)
            edited = self._aftermath(notes)
        output = _masked(done.output.decode(errors="replace"), is_code=False)
        if (cut := len(output) - KEPT_CHARS) > 0:
            half = KEPT_CHARS // 2
            output = f"{output[:half]}\n[{cut:,} characters are left out]\n{output[-half:]}"
        files = {
            path.removeprefix(f"{WORK}/"): _masked(text, is_code=True)
            for path, text in order.files.items()
        }
        command = _masked(command, is_code=True)
        return LabRun(command, done.exit_code, output, files, edited, elapsed, tuple(notes))

    def close(self) -> None:
        self._closed = True
        self._discard()
        if self._api:
            self._api.close()

    def _start(self) -> list[str]:
        assert self._api
        container = self._container = Container(self._api, f"{NOBODY}:{NOBODY}")
        room = self._settings.lab_disk_mb * 2**20 // 2
        try:
            with tempfile.TemporaryFile() as archive:
                tree = pack_tree(self._repository.root, self._settings, archive, room)
                if self._closed:
                    raise LabError("The lab is closed.")
                container.start(self._image, **self._isolation(room))
                container.require_tools()
                container.script(RESTORE)
                container.unpack(archive, WORK)
            self._paths = "".join(f"{path}\0" for path in tree.paths).encode()
            self._first = self._last = self._inspect(container)
        except _FAILURES as error:
            self._discard()
            raise LabError(
                f"The lab cannot start from the image {self._image}: {reason(error)}. "
                "See `sleuth lab setup --help`."
            ) from None
        except LabError:
            self._discard()
            raise
        notes = [self._stale] if self._stale else []
        if tree.secret:
            notes.append(f"The lab lacks files that may hold secrets: {some_of(tree.secret, 12)}.")
        return notes

    def _isolation(self, room: int) -> dict[str, Any]:
        writable = f"exec,nosuid,nodev,uid={NOBODY},gid={NOBODY},size={room}"
        # Files are held in memory, and the engine counts them with the rest.
        memory = self._settings.lab_memory_mb * 2**20 + 2 * room
        # A volume that the image declares would be on disk, and have no limit.
        covered = dict.fromkeys(self._volumes, "ro,size=4k")
        return {
            "network_mode": "none",
            "read_only": True,
            "tmpfs": covered | {WORK: writable, "/tmp": writable},
            "cap_drop": ["ALL"],
            "security_opt": ["no-new-privileges"],
            "mem_limit": memory,
            "memswap_limit": memory,
            "pids_limit": PROCESSES,
            "cpu_period": 100_000,
            "cpu_quota": CORES * 100_000,
            "ulimits": [Ulimit(name="core", soft=0, hard=0)],
        }

    def _execute(self, order: Order, seconds: float) -> Finished:
        container = self._container
        if container is None:
            raise LabError("The lab is closed.")
        try:
            if order.files:
                self._write(container, order.files)
            return container.run(order.arguments, OFFLINE, seconds, MAX_OUTPUT_BYTES)
        except _FAILURES as error:
            self._discard()
            raise LabError(f"The lab's container failed ({reason(error)}). {RESET}") from None

    def _write(self, container: Container, files: dict[str, str]) -> None:
        try:
            container.unpack(pack_files({path: text.encode() for path, text in files.items()}), "/")
        except ScriptError as error:
            self._inspect(container)  # raises if the fault is the container's
            raise LabError(f"The files could not be written, so nothing ran: {error}.") from None

    def _aftermath(self, notes: list[str]) -> tuple[str, ...]:
        """Add what the kernel saw to the notes, and give the files that have been edited."""
        before = self._last
        try:
            self._last = self._inspect(self._container)
        except _FAILURES:
            self._discard()
            notes.append(
                f"The lab ran out of processes or memory, so edits to the source by this run are "
                f"unchecked. {RESET}"
            )
        if self._last.out_of_memory > before.out_of_memory:
            limit = self._settings.lab_memory_mb + self._settings.lab_disk_mb
            notes.append(f"A process was killed at the limit of {limit:,} MB for memory and files.")
        if self._last.refused_forks > before.refused_forks:
            self._discard()
            notes.append(f"The lab reached its limit of {PROCESSES} processes. {RESET}")
        stamps = self._last.stamps
        return tuple(path for path, was in self._first.stamps.items() if stamps.get(path) != was)

    def _inspect(self, container: Container | None) -> _State:
        if container is None:
            raise LabError("The lab is closed.")
        report = container.script(_INSPECT, self._paths)
        stamps = {path: stamp for stamp, path in re.findall(r"^file (.*?)\|(.*)", report, re.M)}
        forks, kills = (
            re.search(rf"^{name} (\d+)$", report, re.M) for name in ("forks", "oom_kill")
        )
        return _State(stamps, int(forks[1]) if forks else 0, int(kills[1]) if kills else 0)

    def _discard(self) -> None:
        container, self._container = self._container, None
        if container:
            container.remove()


def _limits_reached(done: Finished, seconds: float) -> list[str]:
    notes = []
    if done.stopped_by == "time":
        notes.append(
            f"The command was killed after {seconds:.3g} seconds, with all that it had started. "
            f"A run may ask for up to {MAX_SECONDS:g}; start a server in the background, as "
            "`serve >log 2>&1 &`."
        )
    if done.stopped_by == "output":
        notes.append(f"The command was killed after printing {MAX_OUTPUT_BYTES:,} bytes.")
    if done.exit_code and b"no space left on device" in done.output.lower():
        notes.append("The lab's disk seems to be full. SLEUTH_LAB_DISK_MB sets its size.")
    return notes


def _masked(text: str, *, is_code: bool) -> str:
    return mask(normalise(text), is_code=is_code)[0]
