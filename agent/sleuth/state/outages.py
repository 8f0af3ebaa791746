"""Waiting out a short outage, where giving up would throw away a paid answer."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial

import sqlalchemy as sa
import tenacity

from sleuth.errors import Unreachable
from sleuth.state.protocol import StateError, Transactions

OUTAGE_SECONDS = 120
_PATIENCE = tenacity.stop_after_delay(OUTAGE_SECONDS)

_retry = partial(
    tenacity.retry,
    retry=tenacity.retry_if_exception_type(Unreachable),
    wait=tenacity.wait_fixed(0.5),
    reraise=True,
)
retried = _retry(stop=_PATIENCE)
"""Wraps a function, blocking or not, that it does no harm to call twice."""


class RetryingDatabase:
    """A database whose transactions wait to begin, so that its restart costs a run nothing."""

    def __init__(self, database: Callable[[], Transactions]) -> None:
        self._database = database
        self._given_up = threading.Event()
        stop = _PATIENCE | tenacity.stop_when_event_set(self._given_up)
        self._enter = _retry(stop=stop)(_enter)

    def reading(self) -> AbstractContextManager[sa.Connection]:
        return self._begun(lambda: self._database().reading())

    def writing(self, alone: str | None = None) -> AbstractContextManager[sa.Connection]:
        return self._begun(lambda: self._database().writing(alone))

    def damaged(self, detail: str) -> StateError:
        return self._database().damaged(detail)

    def give_up(self) -> None:
        self._given_up.set()

    @contextmanager
    def _begun(self, begin: "_Begin") -> Iterator[sa.Connection]:
        with ExitStack() as stack:
            yield self._enter(stack, begin)


_Begin = Callable[[], AbstractContextManager[sa.Connection]]


def _enter(stack: ExitStack, begin: _Begin) -> sa.Connection:
    return stack.enter_context(begin())
