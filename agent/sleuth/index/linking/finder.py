"""What an import names, and helpers for the finder that each language has."""

from sleuth.graph import EntryKind, Origin
from sleuth.index.linking import values as v
from sleuth.index.linking.repository import Repository, package_id

EntryPoint = tuple[EntryKind, str, list[str]]
"""Its kind, its name, and the members that lead from its module to what runs."""


class Finder:
    """It may look at the repository only through `Repository`, and keeps no state."""

    def find(self, module: str, importer: str, repository: Repository) -> v.Values:
        """MODULE, FOLDER or PACKAGE values, of which the first that has a name provides it.

        ONLY_EXTERNAL if it is not the repository's; ONLY_UNKNOWN if it is, but is missing.
        """
        raise NotImplementedError

    def submodule(self, parent: v.Value, name: str, repository: Repository) -> v.Values:
        """The module that `parent.name` means when `parent` has no such member."""
        return ()

    def origin(self, module: str) -> Origin:
        """Where a module that is not the repository's comes from."""
        return "external"

    def declares(self, module: str, importer: str, repository: Repository) -> bool | None:
        """Whether such a module is standard or a declared dependency. None if no manifest tells."""
        return None

    def entry_points(self, path: str, repository: Repository) -> list[EntryPoint]:
        """Those that a manifest names in this file."""
        return []

    def star_brings(self, name: str) -> bool:
        """Whether importing everything from a module includes this name."""
        return True


class PackageFinder(Finder):
    """For languages whose files declare a dotted package, and whose imports name one."""

    def find(self, module: str, importer: str, repository: Repository) -> v.Values:
        package = package_id(repository.facts[importer].language, module)
        if repository.providers(package, ""):
            return (v.Value(v.PACKAGE, package),)
        return v.ONLY_EXTERNAL


def by_distance(paths: list[str], importer: str) -> list[str]:
    """First the paths that share the most folders with the importer; then the shallowest."""
    if len(paths) < 2:
        return list(paths)
    around = [f"{folder}/" for folder in reversed(folders_around(importer)[:-1])]

    def distance(path: str) -> tuple[int, int, str]:
        inside, shared = f"{path}/", 0
        while shared < len(around) and inside.startswith(around[shared]):
            shared += 1
        return -shared, path.count("/"), path

    return sorted(paths, key=distance)


def files_ending(path: str, importer: str, repository: Repository) -> list[str]:
    """The files whose path ends with this one, nearest first."""
    named = repository.named(path.rpartition("/")[2])
    found = [p for p in named if f"/{p}".endswith(f"/{path}") and repository.has(p)]
    return by_distance([p for p in found if p != importer], importer)


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder else name


def folders_around(path: str) -> list[str]:
    """From the path's own folder out to the root."""
    folders = []
    while path:
        path = path.rpartition("/")[0]
        folders.append(path)
    return folders
