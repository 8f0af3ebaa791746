"""Runs programs in Monty, a Python interpreter with no access to the system, in a subprocess."""

import atexit
import time
from contextlib import AsyncExitStack
from typing import Any

import pydantic_monty as monty

from sleuth.sandbox.interpreter import (
    PRELUDE,
    Exchange,
    Failure,
    Stopped,
    Unavailable,
    client_files,
    garbled,
    one_line,
    out_of_time,
)
from sleuth.sandbox.protocol import Limits, SandboxName
from sleuth.sandbox.rewriting import COMPAT_PRELUDE

UNLIMITED = 2**31 - 1

# The native thread that reports the pool as closed still needs the GIL to finish its call. If
# Python is finalising by then, the process aborts.
atexit.register(time.sleep, 0.05)


class MontyInterpreter:
    name: SandboxName = "monty"
    needs_rewrite = True

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._opened = AsyncExitStack()
        self._feeds = 0

    async def start(self) -> None:
        limits: monty.ResourceLimits = {
            "max_memory": self._limits.memory_mb * 2**20,
            # The host keeps the time. This ends a worker whose host was killed.
            "max_feed_duration_secs": self._limits.seconds + 1,
            "max_suspensions": UNLIMITED,  # Monty counts a session's, and the host a program's
        }
        files = [monty.MemoryFile(f"/{path}", text) for path, text in client_files().items()]
        try:
            pool = await self._opened.enter_async_context(monty.AsyncMonty(max_processes=1))
            self._session = await self._opened.enter_async_context(
                pool.checkout(
                    limits=limits, assert_message_annotations=False, os_policy={"sleep": "zero"}
                )
            )
            await self._session.feed_run(PRELUDE + COMPAT_PRELUDE, os=monty.OSAccess(files))
        except (monty.MontyError, OSError, RuntimeError) as error:
            cause = f"Monty failed ({one_line(error)})"
            raise Unavailable(cause, "Reinstall pydantic-monty.") from None
        self._feeds = 1

    def file_name(self) -> str:
        return f"<python-input-{self._feeds}>"

    async def execute(self, code: str, exchange: Exchange) -> Failure | None:
        self._feeds += 1
        try:
            await self._drive(code, exchange)
        except (monty.MontyRuntimeError, monty.MontySyntaxError) as error:
            return self._failure(error)
        except monty.MontyCrashedError as error:
            if error.timed_out:
                raise out_of_time(self._limits) from None
            raise Stopped("The program crashed its interpreter. Keep less data.") from None
        except monty.MontyError:
            raise garbled() from None
        return None

    async def _drive(self, code: str, exchange: Exchange) -> None:
        def printed(_stream: str, text: str) -> None:
            try:
                exchange.print(text)
            except Stopped as stopped:
                exchange.interrupt(stopped)

        step = await exchange.wait(self._session.feed_start(code, print_callback=printed))
        while not isinstance(step, monty.MontyComplete):
            if (
                isinstance(step, monty.AsyncFunctionSnapshot)
                and step.function_name == "_sleuth_send"
            ):
                reply = await exchange.answer(_request_text(step.args))
                step = await exchange.wait(step.resume({"return_value": reply}))
            else:  # an unknown name, or a call to the system: Monty refuses both
                step = await exchange.wait(step.resume_auto())

    def _failure(self, error: monty.MontyRuntimeError | monty.MontySyntaxError) -> Failure:
        kind, _, text = error.display("type-msg").partition(": ")
        if kind == "TimeoutError" and "time limit exceeded" in text:
            raise out_of_time(self._limits)
        frames = [(frame.filename, frame.line) for frame in error.traceback()]
        return Failure.model_validate({"type": kind, "text": text, "frames": frames})

    async def stop(self) -> None:
        await self._opened.aclose()


def _request_text(arguments: tuple[Any, ...]) -> str:
    match arguments:
        case (str(text),):
            return text
    raise garbled()
