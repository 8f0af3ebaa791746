"""A repository's installed dependencies, and their indexes."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from sleuth.errors import SleuthError
from sleuth.index.listing import list_named
from sleuth.index.packages import installed, places
from sleuth.index.packages.installed import Installed
from sleuth.index.packages.pins import Pin, is_lock_file, read_pins
from sleuth.index.refresh import Progress, snapshot_of
from sleuth.index.repository import Repository, key_of
from sleuth.index.version import CONTENT_VERSION
from sleuth.query.trees import Tree
from sleuth.settings import Settings
from sleuth.store.protocol import Snapshot
from sleuth.store.sqlite.store import SqliteStore
from sleuth.workspace.lab_packages import in_lab_image

MAX_PACKAGE_FILES = 20_000


class Packages:
    def __init__(
        self, repository: Repository, snapshot: Snapshot, settings: Settings, *, is_own: bool
    ) -> None:
        """Unless the repository `is_own` to this machine's user, the user's caches stay closed."""
        self._repository = repository
        self._settings = settings
        self._is_own = is_own
        self._paths = [file.path for file in snapshot.files()]
        self._paths += [skip.file for skip in snapshot.skipped() if skip.reason == "lock file"]

    @cached_property
    def pins(self) -> list[Pin]:
        locks = sorted(filter(is_lock_file, self._paths), key=lambda path: path.count("/"))
        return list(read_pins(self._repository.root, locks))

    def find(self, name: str) -> Installed:
        installed.checked_name(name)
        for where in self._places():
            if package := installed.find(name, where, self.pins):
                return package
        raise installed.not_installed(name, self.pins)

    @contextmanager
    def open(self, package: Installed, progress: Progress) -> Iterator[Tree]:
        """Repositories share one index a version. It is checked against this one's own copy."""
        paths = list(package.paths())
        if len(paths) > MAX_PACKAGE_FILES:
            limit = f"the limit for a package is {MAX_PACKAGE_FILES:,}"
            raise SleuthError(f"{package.label} has {len(paths):,} files, and {limit}.")
        settings = self._settings
        key = key_of(package.label, f"{settings.tenant}\0{package.ecosystem}\0{package.label}")
        store = SqliteStore(settings.home / "packages" / key, CONTENT_VERSION)
        listing = list_named(package.folder, paths)
        semantic = None
        if settings.embeds:
            from sleuth.search.semantic import Semantic

            semantic = Semantic(settings, key)
        notes = installed.version_warning(package, self.pins)
        with snapshot_of(store, package.folder, listing, progress) as snapshot:
            yield Tree(package.label, snapshot, semantic, None, notes, "package", package.modules)

    def _places(self) -> Iterator[places.Places]:
        yield places.in_repository(self._repository.root, self._paths, look_above=self._is_own)
        if self._is_own:
            yield places.of_user()
        yield in_lab_image(self._repository, self._settings)
