"""The one layer that gives every provider its deadlines, retries and accounting."""

import asyncio
import random
import time
from asyncio import get_running_loop
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace
from itertools import count
from typing import get_args

from anyio.lowlevel import checkpoint

from sleuth.llm.backend import THINKING_TOKENS, Backend, Counts, Ending, estimate_input
from sleuth.llm.connection import on_bytes
from sleuth.llm.failures import Failure, Kind, from_exception, one_line
from sleuth.llm.prices import cost
from sleuth.llm.protocol import Message, Reply, Request, Retrying
from sleuth.llm.text import encodable
from sleuth.llm.usage import Usage, estimate_tokens
from sleuth.settings import Effort, Settings

ATTEMPTS: dict[Kind, int] = {"rate": 5, "busy": 4, "cut": 3, "silent": 2, "unreachable": 2}
"""How many attempts a kind of failure is worth. Any other kind gets one."""
FIRST_WAIT_SECONDS = 1.0
MAX_WAIT_SECONDS = 90
MAX_CHARS_A_TOKEN = 8
"""Twice what text has, so that only a server that ignores the output limit meets ours."""
_CHUNKS_A_TURN = 16


class RetryingModel:
    def __init__(self, backend: Backend, settings: Settings) -> None:
        self._backend = backend
        self._endpoint = backend.endpoint
        self._prices = settings.prices
        self._effort = settings.effort
        self._refused_efforts: set[Effort | None] = set()
        self._timeout = settings.model_timeout
        self._silence = settings.model_silence
        # Loads the price tables now, in the opening thread, and not later on the event loop.
        cost(backend.endpoint, backend.model, Counts(), {})

    @property
    def name(self) -> str:
        return f"{self._endpoint.provider.name}:{self._backend.model}"

    @property
    def context_tokens(self) -> int:
        return self._backend.context_tokens

    async def stream(self, request: Request) -> AsyncGenerator[str | Retrying | Reply, None]:
        request = replace(_sendable(request), effort=self._effort_for(request))
        refused: set[Effort | None] = set()
        deadline = time.monotonic() + self._timeout
        spent = Usage()
        failures = 0
        while True:
            text = ""
            try:
                async with aclosing(self._attempt(request, deadline)) as items:
                    async for item in items:
                        if isinstance(item, Ending):
                            ending = item
                        elif item:
                            text += item
                            yield item
            except Failure as failure:
                if text:  # a broken reply is billed too, and no count comes with it
                    spent += self._usage(request, text, Counts())
                if failure.kind in ("overflow", "blocked"):
                    yield Reply("", failure.kind, spent, detail=failure.detail)
                    return
                if failure.kind in ("effort", "rejected") and request.effort != self._effort:
                    refused, request = {request.effort}, replace(request, effort=self._effort)
                    if not text:
                        continue
                failures += 1
                wait = self._wait(failure, failures, deadline)
                yield Retrying(failure.cause(self._endpoint, self._backend.model), wait)
                await asyncio.sleep(wait)
            else:
                calls = tuple(replace(c, arguments=encodable(c.arguments)) for c in ending.calls)
                written = text + "".join(call.name + call.arguments for call in calls)
                is_empty = ending.finish == "complete" and not written.strip()
                usage = spent + self._usage(request, written, ending.counts)
                finish = "empty" if is_empty else ending.finish
                self._refused_efforts |= refused  # only now is it sure that this was the cause
                detail = one_line(ending.detail) if ending.detail else ""
                yield Reply(encodable(text), finish, usage, calls, ending.thinking, detail)
                return

    async def close(self) -> None:
        await self._backend.close()

    def _effort_for(self, request: Request) -> Effort | None:
        """The lower of the call's and the setting's."""
        wished = None if request.effort in self._refused_efforts else request.effort
        return next((each for each in get_args(Effort) if each in (wished, self._effort)), None)

    async def _attempt(
        self, request: Request, deadline: float
    ) -> AsyncGenerator[str | Ending, None]:
        """The backend's attempt, ending in exactly one `Ending` or in a `Failure`."""
        room = (request.max_tokens + THINKING_TOKENS) * MAX_CHARS_A_TOKEN
        async with aclosing(self._backend.attempt(request)) as items:
            for number in count(1):
                item = await self._next(items, deadline)
                if isinstance(item, Ending):
                    yield item
                    return
                yield item[:room]
                room -= len(item) or 1  # thinking and tool calls come as empty items
                if room <= 0:
                    yield Ending("length", Counts())
                    return
                if number % _CHUNKS_A_TURN == 0:
                    await checkpoint()  # chunks that have already arrived never make it wait

    async def _next(
        self, items: AsyncGenerator[str | Ending, None], deadline: float
    ) -> str | Ending:
        is_last_wait = False

        def wait_anew() -> None:
            nonlocal is_last_wait
            left = deadline - time.monotonic()
            if not limit.expired():
                is_last_wait = left <= self._silence
                limit.reschedule(get_running_loop().time() + min(left, self._silence))

        if time.monotonic() >= deadline:
            raise Failure("late", f"{self._timeout:g} s")
        listening = on_bytes.set(wait_anew)
        try:
            async with asyncio.timeout(None) as limit:
                wait_anew()
                return await anext(items)
        except TimeoutError:
            if is_last_wait:
                raise Failure("late", f"{self._timeout:g} s") from None
            raise Failure("silent", f"nothing for {self._silence:g} s") from None
        except StopAsyncIteration:
            raise Failure("cut") from None
        except Failure:
            raise
        except Exception as error:  # the SDKs validate little: odd replies raise anything
            raise from_exception(error) from None
        finally:
            on_bytes.reset(listening)

    def _wait(self, failure: Failure, failures: int, deadline: float) -> float:
        """The pause before the next attempt. Raises `ModelError` if there is to be none."""
        wait = failure.wait
        if wait is None:
            # The jitter keeps the judge's concurrent calls from coming back all at once.
            wait = FIRST_WAIT_SECONDS * 2 ** (failures - 1) * random.uniform(0.75, 1.25)
        too_long = wait > min(MAX_WAIT_SECONDS, deadline - time.monotonic())
        if too_long or failures >= ATTEMPTS.get(failure.kind, 1):
            raise failure.error(self._endpoint, self._backend.model) from None
        return wait

    def _usage(self, request: Request, text: str, counts: Counts) -> Usage:
        # Some servers report zeros when they do not count.
        sent = counts.input or estimate_input(request)
        written = counts.output or (estimate_tokens(text) if text else 0)
        known = replace(counts, input=sent, output=written)
        return Usage(
            input_tokens=sent,
            cached_tokens=min(counts.cache_read, sent),
            output_tokens=written,
            cost_usd=cost(self._endpoint, self._backend.model, known, self._prices),
            estimated=sent != counts.input or written != (counts.output or 0),
        )


def _sendable(request: Request) -> Request:
    """Providers refuse a blank message, which is what an empty reply leaves in the transcript."""

    def sendable(message: Message) -> Message:
        blank = "" if message.calls or message.results else "(empty)"
        text = encodable(message.content) if message.content.strip() else blank
        results = tuple(replace(r, text=encodable(r.text) or "(empty)") for r in message.results)
        return replace(message, content=text, results=results)

    messages = tuple(map(sendable, request.messages))
    return replace(request, system=encodable(request.system), messages=messages)
