"""Every paid reply, kept on disk: a resumed run replays them, and the cap counts them."""

import hashlib
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from sleuth.errors import SleuthError
from sleuth.evaluation.records import append_line, read_lines, write_lines
from sleuth.llm.protocol import Model, ModelError, Reply, Request, Retrying
from sleuth.llm.usage import Usage
from sleuth.state.quota import OverLimit


class CapReachedError(SleuthError):
    pass


class _Entry(BaseModel):
    version: Literal[1] = 1
    key: str
    reply: Reply


class Ledger:
    def __init__(self, path: Path, max_cost: float | None, max_tokens: int | None) -> None:
        entries = read_lines(path, _Entry)
        write_lines(path, entries)  # so that nothing is appended to a torn line
        self._path = path
        self._max_cost = max_cost
        self._max_tokens = max_tokens
        self.replies = {entry.key: entry.reply for entry in entries}
        self.usage = sum((entry.reply.usage for entry in entries), Usage())

    def check_cap(self) -> None:
        cost, cure = self.usage.cost_usd, "Raise it and run again to go on."
        if self._max_tokens is not None and self.usage.spent >= self._max_tokens:
            raise CapReachedError(f"The cap of {self._max_tokens:,} tokens is reached. {cure}")
        if self._max_cost is not None and cost is None:
            raise CapReachedError("The model's price is unknown. Cap --max-total-tokens instead.")
        if self._max_cost is not None and (cost or 0) >= self._max_cost:
            raise CapReachedError(f"The cap of ${self._max_cost:g} is reached. {cure}")

    def keep(self, key: str, reply: Reply) -> None:
        append_line(self._path, _Entry(key=key, reply=reply))
        self.replies[key] = reply
        self.usage += reply.usage


@dataclass(slots=True)
class Metered:
    """A model as one question in one arm uses it."""

    model: Model
    ledger: Ledger
    trial: str
    check_quota: Callable[[], Awaitable[None]]
    """An evaluation is long, so a tenant's limit is checked before each call."""
    replayed: bool = False
    failure: ModelError | None = None
    """Kept because the judge and a repair go on without a provider that fails."""

    @property
    def name(self) -> str:
        return self.model.name

    @property
    def context_tokens(self) -> int:
        return self.model.context_tokens

    async def stream(self, request: Request) -> AsyncGenerator[str | Retrying | Reply, None]:
        key = hashlib.sha256(ascii((self.trial, self.name, request)).encode()).hexdigest()
        if reply := self.ledger.replies.get(key):
            self.replayed = True
            yield reply
            return
        self.ledger.check_cap()
        try:
            await self.check_quota()
            async with aclosing(self.model.stream(request)) as stream:
                async for item in stream:
                    if isinstance(item, Reply):
                        self.ledger.keep(key, item)
                    yield item
        except OverLimit as error:
            raise CapReachedError(str(error)) from None
        except ModelError as error:
            self.failure = error
            raise

    async def close(self) -> None:
        """The model is shared, and is closed by whoever opened it."""
