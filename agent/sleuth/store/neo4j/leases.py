"""Claims that lapse when their holder dies: a writer's lease, and a reader's generation."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from sleuth.store.errors import ReadOnlyError, StoreError
from sleuth.store.neo4j.connection import Connection
from sleuth.store.neo4j.schema import FOREVER, NOW

TURN_SECONDS = 15.0
PIN_SECONDS = 300.0

LOCKED = f"MATCH (r:SleuthRepository {{uid: $uid}}) SET r.touched = {NOW} WITH r"
"""Writing to the repository's node locks it, so what follows sees and is the only writer."""


class WriteLease:
    """The right to change one repository.

    Each statement checks it under the lock, so a writer that stalled and lost it changes nothing.
    """

    def __init__(self, connection: Connection, uid: str) -> None:
        self.connection = connection
        self.uid = uid
        self._token = os.urandom(8).hex()

    def take(self) -> bool:
        rows = self._run(
            f"""{LOCKED} WITH r, r.writer = '' OR r.writer IS NULL OR r.expires < {NOW} AS free
            CALL (r, free) {{ WITH r WHERE free SET r.writer = $token, r.expires = {NOW} + $term }}
            RETURN free"""
        )
        if not rows:
            raise StoreError("The repository was removed from the store meanwhile. Try again.")
        return bool(rows[0][0])

    def wait(self, on_wait: Callable[[], None]) -> None:
        while not self.take():
            on_wait()
            time.sleep(0.2)

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep a lease that was taken, and give it up at the end."""
        try:
            with _repeating(lambda: self.write("SET r.writer = $token"), TURN_SECONDS / 3):
                yield
        finally:
            with suppress(StoreError):
                self._run(f"{LOCKED} WHERE r.writer = $token SET r.writer = ''")

    def write(self, clauses: str, **parameters: object) -> None:
        """Run clauses that return nothing. `r` is the repository's node."""
        rows = self._run(
            f"""{LOCKED} WHERE r.writer = $token CALL (r) {{ {clauses} }}
            SET r.expires = {NOW} + $term RETURN true""",
            **parameters,
        )
        if not rows:
            raise StoreError("This update stalled, and another took its turn. Try again.")

    def _run(self, statement: str, **parameters: object) -> list[list[Any]]:
        own = {"uid": self.uid, "token": self._token, "term": int(TURN_SECONDS * 1000)}
        return self.connection.run(statement, **own, forever=FOREVER, **parameters)


@contextmanager
def pinned(connection: Connection, uid: str, generation: int) -> Iterator[None]:
    """Ask writers to keep a generation. A user who may only read goes without."""
    pin = {"uid": uid, "generation": generation, "token": os.urandom(8).hex()}
    node = "(p:SleuthPin {uid: $uid, generation: $generation, token: $token})"

    def renew() -> None:
        term = int(PIN_SECONDS * 1000)
        with suppress(ReadOnlyError):
            connection.run(f"MERGE {node} SET p.expires = {NOW} + $term", term=term, **pin)

    renew()
    try:
        with _repeating(renew, PIN_SECONDS / 3):
            yield
    finally:
        with suppress(StoreError):
            connection.run(f"MATCH {node} DELETE p", **pin)


@contextmanager
def _repeating(renew: Callable[[], None], seconds: float) -> Iterator[None]:
    done = threading.Event()

    def repeat() -> None:
        while not done.wait(seconds):
            with suppress(StoreError):  # the holder's next statement reports it
                renew()

    threading.Thread(target=repeat, daemon=True).start()
    try:
        yield
    finally:
        done.set()
