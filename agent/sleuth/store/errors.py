"""Failures of a store."""

from pathlib import Path

from sleuth.errors import SleuthError, Unreachable


class CorruptIndexError(SleuthError):
    """The index cannot be trusted. It is only a cache, so the cure is to rebuild it."""

    def __init__(self, cause: object) -> None:
        super().__init__(f"The index is damaged ({cause}). Run `sleuth index` to rebuild it.")


class MissingIndexError(CorruptIndexError):
    """No build has finished, or the index was deleted."""

    def __init__(self) -> None:
        SleuthError.__init__(self, "There is no index yet. Run `sleuth index` to build it.")


class StoreError(SleuthError):
    """The shared store is out of reach, or refused."""


class StoreUnreachable(StoreError, Unreachable):
    pass


class UnpublishedError(StoreError):
    """No update of the repository has ended yet."""


class ReadOnlyError(StoreError):
    """The shared store refused a write."""


def write_failure(folder: Path | str, error: Exception) -> SleuthError:
    cause = getattr(error, "strerror", None) or error
    return SleuthError(
        f"Cannot write to {folder}: {cause}. "
        "Free some space, or set SLEUTH_HOME to a folder that you can write to."
    )
