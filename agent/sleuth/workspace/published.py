"""Which repository of the shared store is meant, and what the store holds."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

from sleuth.errors import SleuthError, UsageError
from sleuth.index.identity import shared_name
from sleuth.index.repository import Repository, enclosing_checkout, locate
from sleuth.settings import Settings
from sleuth.sources import Registered, Source
from sleuth.store.neo4j.catalog import Catalog
from sleuth.store.neo4j.connection import connect
from sleuth.store.neo4j.schema import FORMAT
from sleuth.store.neo4j.store import Neo4jStore

_LISTED = 8
_CHOICE = "~"
_PUBLISH = "To publish this folder, run `sleuth index .`"


@dataclass(frozen=True, slots=True)
class StoredRepository:
    name: str
    published: str | None = None
    """ISO 8601. None if no update has finished, or if it is in another format."""
    files: int = 0
    scopes: int = 0


def open_shared(
    source: Source, settings: Settings, *, checkout: bool = True
) -> tuple[Neo4jStore, Repository | None]:
    """The stored repository, and the folder that it follows if this machine has one."""
    catalog = _catalog(settings)
    choice = _choice(settings)
    if isinstance(source, Registered):
        if source.source is None:
            return Neo4jStore(catalog, source.stored), None
        followed = locate(source.source, settings.home) if checkout else None
        return Neo4jStore(catalog, source.stored + choice), followed
    if isinstance(source, str) and _is_name(source):
        return Neo4jStore(catalog, _chosen(_named(catalog, source, choice), choice)), None
    repository = locate(source, settings.home)
    name = shared_name(repository) + choice
    if source is not None or _is_project(repository.root) or catalog.find(name):
        return Neo4jStore(catalog, name), repository
    names = [entry.name for entry in catalog.entries()]
    if len(names) != 1:
        cure = ("Name one with --repo. " if names else "") + _PUBLISH
        raise UsageError(f"This folder is no checkout. {_holdings(names)} {cure}")
    return Neo4jStore(catalog, _chosen(names[0], choice)), None


def stored_repositories(settings: Settings) -> list[StoredRepository]:
    found = []
    for entry in _catalog(settings).entries():
        state = entry.read_state() if entry.format == FORMAT else None
        facts = (state.published, state.files, state.scopes) if state else ()
        found.append(StoredRepository(entry.name, *facts))
    return found


def remove_stored(name: str, settings: Settings) -> None:
    """Only the full name will do, as a guess would cost a team its index."""
    catalog = _catalog(settings)
    if catalog.find(name) is None:
        names = [entry.name for entry in catalog.entries()]
        raise SleuthError(f"No repository has the full name {name!r}. {_holdings(names)}")
    Neo4jStore(catalog, name).remove()


def _catalog(settings: Settings) -> Catalog:
    if settings.store_url is None:
        raise UsageError("No shared store is set. Set SLEUTH_STORE_URL to that of a Neo4j server.")
    return Catalog(connect(settings), settings.tenant)


def _is_project(folder: Path) -> bool:
    """A repository of dotfiles does not make the user's home one."""
    return enclosing_checkout(folder) == folder and folder != Path.home()


def _is_name(source: str) -> bool:
    """A stored name has no colon, which every git URL has."""
    is_path = source.startswith(("/", "./", "../", "~")) or os.path.lexists(source)
    return bool(source.strip()) and ":" not in source and not is_path


def _choice(settings: Settings) -> str:
    """Each choice of files is stored apart, so that one person's does not cut the team's index."""
    if not settings.choice_of_files:
        return ""
    choice = ascii(settings.choice_of_files).encode()
    return _CHOICE + hashlib.sha256(choice).hexdigest()[:8]


def _chosen(name: str, choice: str) -> str:
    if not name.endswith(choice):
        raise UsageError(
            f"{name} was not published with these include and exclude patterns, and applying "
            "them needs a checkout. Leave them out."
        )
    return name


def _named(catalog: Catalog, wanted: str, choice: str) -> str:
    """The repository of this name, or the only one whose name ends with it."""
    names = [entry.name for entry in catalog.entries()]
    wanted = wanted.strip().rstrip("/")
    matches = [name for name in names if name in (wanted, wanted + choice)] or [
        name for name in names if f"/{_short(name)}".lower().endswith(f"/{wanted.lower()}")
    ]
    matches = [name for name in matches if _choice_in(name) == choice] or matches
    if len(matches) > 1:
        raise UsageError(f"{wanted!r} could be any of {', '.join(matches)}. Give the full name.")
    if not matches:
        raise SleuthError(
            f"There is no folder or stored repository {wanted!r}. {_holdings(names)} "
            "Give a folder, a git URL or a stored name."
        )
    return matches[0]


def _choice_in(name: str) -> str:
    return name[-9:] if name[-9:-8] == _CHOICE else ""


def _short(name: str) -> str:
    name = name.removesuffix(_choice_in(name))
    return name.rpartition("@")[0] or name


def _holdings(names: list[str]) -> str:
    if not names:
        return "The store holds nothing for this tenant."
    more = f" and {len(names) - _LISTED} more" if len(names) > _LISTED else ""
    return f"The store holds {', '.join(names[:_LISTED])}{more}."
