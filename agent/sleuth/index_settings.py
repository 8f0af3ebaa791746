"""The few settings that indexing reads, which it can usually have without importing pydantic.

That import takes longer than a refresh of a large repository in which nothing changed.
"""

from abc import ABC, abstractmethod
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sleuth.settings_sources import LIST_SETTINGS, Sources, read_sources

if TYPE_CHECKING:
    from sleuth.settings import Settings

DEFAULT_TENANT = "default"
TEXT_SETTINGS = ("model", "judge_model", "embedding_model", "sandbox_image", "lab_image")
"""Any text is valid for these, as any list of texts is for `LIST_SETTINGS`."""


class IndexSettings(ABC):
    """What `Settings` has in common with settings that needed no validation."""

    if TYPE_CHECKING:  # or pydantic would move these to the front of `Settings`
        home: Path
        include: tuple[str, ...]
        exclude: tuple[str, ...]
        readmit: tuple[str, ...]
        max_file_mb: float | None
        store_url: str | None
        tenant: str

    @property
    def choice_of_files(self) -> tuple[object, ...]:
        """The settings that decide which files an index holds. Empty if none is given."""
        widening = (self.readmit, self.max_file_mb) if self.readmit or self.max_file_mb else ()
        choice = (self.include, self.exclude, *widening)
        return choice if any(choice) else ()

    @abstractmethod
    def in_full(self) -> "Settings":
        """These settings together with all the others."""


class _PlainSettings(IndexSettings):
    """From sources that hold nothing which validation could refuse or change."""

    def __init__(self, sources: Sources, given: dict[str, Any]) -> None:
        self._sources = sources
        self.home = sources.home
        self.include = tuple(given.get("include", ()))
        self.exclude = tuple(given.get("exclude", ()))
        self.readmit = tuple(given.get("readmit", ()))
        self.max_file_mb = self.store_url = None
        self.tenant = DEFAULT_TENANT

    def in_full(self) -> "Settings":
        return self._full

    @cached_property
    def _full(self) -> "Settings":
        return _validated(self._sources)


def load_index_settings(**flags: object) -> IndexSettings:
    """Gives the values of `load_settings`, and raises what it raises."""
    sources = read_sources(flags)
    given = sources.file | sources.variables | sources.flags
    if all(_is_plain(name, value) for name, value in given.items()):
        return _PlainSettings(sources, given)
    return _validated(sources)


def _is_plain(name: str, value: object) -> bool:
    if name in LIST_SETTINGS:
        return isinstance(value, list | tuple) and all(map(_is_tidy_text, value))
    return name in TEXT_SETTINGS and _is_tidy_text(value)


def _is_tidy_text(value: object) -> bool:
    return type(value) is str and value.isprintable() and value == value.strip() != ""


def _validated(sources: Sources) -> "Settings":
    from sleuth.settings import validate_settings

    return validate_settings(sources)
