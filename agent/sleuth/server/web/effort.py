"""A bound on the processor time of one rendering, which some texts would stretch to minutes."""

import time

MAX_SECONDS = 0.5


class TooCostly(Exception):
    pass


class Effort:
    """For the thread that makes it."""

    def __init__(self) -> None:
        self._end = time.thread_time() + MAX_SECONDS

    @property
    def is_spent(self) -> bool:
        return time.thread_time() > self._end

    def check(self) -> bool:
        """False, which as a rule of the Markdown parser means that it matched nothing."""
        if self.is_spent:
            raise TooCostly
        return False
