"""All that passes through Redis: the events of runs, and whether a worker is alive.

Nothing here has to survive, as a run's final event is in its job's row too.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import urlsplit

from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import AuthenticationError, RedisError, ResponseError
from redis.exceptions import ConnectionError as Disconnected

from sleuth.errors import Unreachable
from sleuth.llm.secrets import redact
from sleuth.runs.live import KEPT_SECONDS
from sleuth.state.jobs import Job

ALIVE_SECONDS = 30
"""A worker counts for so long after it last spoke, so that questions wait out its restart."""
BLOCK_SECONDS = 2.0
_WORKERS = "sleuth:workers"


class BusUnreachable(Unreachable):
    pass


class Bus:
    def __init__(self, url: str) -> None:
        parts = urlsplit(url)
        self._name = f"Redis at {parts.hostname}:{parts.port or 6379}"
        options: dict[str, Any] = {
            "socket_connect_timeout": 3,
            "socket_timeout": BLOCK_SECONDS + 3,
            # Once, for a pooled connection from before a restart. All commands may be repeated.
            "retry": Retry(NoBackoff(), 1, (Disconnected,)),
        }
        # Each client that follows a run holds a connection.
        pool: Any = BlockingConnectionPool.from_url(
            url, max_connections=4_000, timeout=3, **options
        )
        pool.make_connection()  # which opens nothing, and refuses an unknown option in the URL
        self._redis: Any = Redis.from_pool(pool)

    async def publish(self, job: Job, events: Sequence[tuple[int, str]]) -> None:
        """Redis refuses a number that is not above the last: a repeat, or a replaced attempt's."""
        with self._explained():
            async with self._redis.pipeline(transaction=False) as pipeline:
                for number, text in events:
                    pipeline.xadd(_events(job), {"json": redact(text)}, id=f"0-{number}")
                pipeline.expire(_events(job), KEPT_SECONDS)
                for reply in await pipeline.execute(raise_on_error=False):
                    if isinstance(reply, ResponseError) and "equal or smaller" not in str(reply):
                        raise reply

    async def publish_end(self, job: Job) -> None:
        """Failing this, its followers soon find the final event in the row."""
        assert job.last_event
        with suppress(BusUnreachable):
            await self.publish(job, [(job.last_event, json.dumps(job.final))])

    async def read(self, job: Job, after: int, seconds: float = 0) -> list[tuple[int, str]]:
        """The events numbered above `after`. If there is none, it waits for up to `seconds`."""
        block = int(min(seconds, BLOCK_SECONDS) * 1000) or None
        with self._explained():
            found = await self._redis.xread({_events(job): f"0-{after}"}, block=block)
        return [_event(entry) for _, entries in found for entry in entries]

    async def latest(self, job: Job) -> str | None:
        with self._explained():
            found = await self._redis.xrevrange(_events(job), count=1)
        return _event(found[0])[1] if found else None

    async def announce(self) -> None:
        with self._explained():
            await self._redis.set(_WORKERS, "alive", ex=ALIVE_SECONDS)

    async def ping(self) -> None:
        """A write, since a Redis that is full or read-only still answers PING."""
        with self._explained():
            await self._redis.set("sleuth:probe", "", ex=1)

    async def require_worker(self) -> None:
        with self._explained():
            if not await self._redis.exists(_WORKERS):
                raise Unreachable("No worker is running. Start `sleuth worker`.")

    async def aclose(self) -> None:
        with suppress(RedisError, OSError):
            await self._redis.aclose()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (RedisError, OSError) as cause:
            if isinstance(cause, AuthenticationError):
                said = f"{self._name} refused the password. Check SLEUTH_QUEUE_URL."
            elif isinstance(cause, ResponseError):
                said = f"{self._name} failed: {str(cause)[:200].rstrip('.')}. Check the server."
            else:
                said = f"Cannot reach {self._name}. Start it, or check SLEUTH_QUEUE_URL."
            raise BusUnreachable(said) from None


def _events(job: Job) -> str:
    return f"sleuth:events:{job.tenant}:{job.id}"


def _event(entry: tuple[bytes, dict[bytes, bytes]]) -> tuple[int, str]:
    number, values = entry
    return int(number.partition(b"-")[2]), values[b"json"].decode()
