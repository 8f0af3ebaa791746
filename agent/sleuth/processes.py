"""Child processes that exchange pickled messages with their parent, and end when it does.

`multiprocessing` would either fork, which is unsafe beside threads, or import the caller's
`__main__` again, which reruns a script that has no guard.
"""

import os
import pickle
import queue
import subprocess
import sys
import threading
from contextlib import suppress
from typing import IO, Any

_PIPE_BYTES = 1 << 20
# Messages get a descriptor of their own before any import, so that nothing can print into them.
# Requests get one too: on Windows, loading numpy hangs while a thread reads standard input.
_PROGRAM = """
import importlib, os, sys
replies = os.fdopen(os.dup(1), "wb")
os.dup2(2, 1)
requests = os.fdopen(os.dup(0), "rb")
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
sys.path[:] = sys.argv[2:]
from sleuth.processes import Parent
importlib.import_module(sys.argv[1]).main(Parent(requests, replies))
"""


class Child:
    """Runs `main(parent)` of a module. Any thread may send to it, and one may receive."""

    def __init__(self, module: str, *, quiet: bool = False) -> None:
        paths = [path for path in sys.path if path]  # "" would be the repository that we stand in
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM, module, *paths],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL if quiet else None,
            # Out of Ctrl-C's reach. In a session of its own, Linux would ignore its niceness.
            process_group=None if sys.platform == "win32" else 0,
        )
        assert self._process.stdin and self._process.stdout
        self._requests, self._replies = self._process.stdin, self._process.stdout
        self._lock = threading.Lock()
        if sys.platform == "linux":
            import fcntl

            with suppress(OSError):  # room for a whole reply, so that the child never waits
                fcntl.fcntl(self._replies, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)

    def send(self, message: object) -> None:
        """That the child has died is noticed by `receive`."""
        with self._lock:
            _write(self._requests, message)

    def receive(self) -> Any:
        """Raises `EOFError` once the child has ended."""
        return _read(self._replies)

    def kill(self) -> None:
        """A half-written index or cache does no harm, so no child needs a warning."""
        self._process.kill()
        self._process.wait()

    def close(self) -> int:
        """Gives the exit status, which is the child's own if it had already begun to die."""
        self.kill()
        with self._lock, suppress(OSError), self._process:  # closes the pipes
            pass
        return self._process.returncode


class Parent:
    """The child's end."""

    def __init__(self, requests: IO[bytes], replies: IO[bytes]) -> None:
        self.inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._requests, self._replies = requests, replies
        threading.Thread(target=self._listen, daemon=True).start()

    def send(self, message: object) -> None:
        _write(self._replies, message)

    def _listen(self) -> None:
        """The pipe closes when the parent dies, however it dies."""
        try:
            while True:
                self.inbox.put(_read(self._requests))
        finally:
            os._exit(0)


def _write(stream: IO[bytes], message: object) -> None:
    data = pickle.dumps(message)
    with suppress(OSError, ValueError):
        stream.write(data)
        stream.flush()


def _read(stream: IO[bytes]) -> Any:
    try:
        return pickle.load(stream)
    except (OSError, ValueError, pickle.UnpicklingError):
        raise EOFError from None
