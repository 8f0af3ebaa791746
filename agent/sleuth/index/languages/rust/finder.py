"""Rust's crates, from `Cargo.toml`, and the files that `mod` declares."""

import posixpath
import tomllib
from typing import Any, NamedTuple

from sleuth.graph import Origin
from sleuth.index.languages.rust.names import FILES, MODULES, STANDARD_CRATES
from sleuth.index.linking import values as v
from sleuth.index.linking.finder import Finder, by_distance, folders_around, join
from sleuth.index.linking.repository import Repository, package_id

_MANIFEST = "Cargo.toml"
_TABLES = ("dependencies", "dev-dependencies", "build-dependencies")


class _Dependency(NamedTuple):
    package: str
    path: str
    from_workspace: bool


class _Manifest(NamedTuple):
    package: str
    name: str
    """What code calls its library."""
    library: str
    dependencies: dict[str, _Dependency]
    shared: dict[str, _Dependency]
    """What it offers the members of its workspace."""


def _table(holder: object, key: str) -> dict[str, Any]:
    found = holder.get(key) if isinstance(holder, dict) else None
    return found if isinstance(found, dict) else {}


def _dependencies(*holders: object) -> dict[str, _Dependency]:
    found = {}
    for table in (_table(holder, key) for holder in holders for key in _TABLES):
        for name in table:
            row = _table(table, name)
            package, path = str(row.get("package", name)), str(row.get("path", ""))
            found[name.replace("-", "_")] = _Dependency(package, path, "workspace" in row)
    return found


def _parse(text: str) -> _Manifest:
    try:
        data = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError):
        data = {}
    package, library = str(_table(data, "package").get("name", "")), _table(data, "lib")
    return _Manifest(
        package,
        str(library.get("name", package)).replace("-", "_"),
        str(library.get("path", "src/lib.rs")),
        _dependencies(data, *_table(data, "target").values()),
        _dependencies(data.get("workspace")),
    )


def _beside(manifest: str, relative: str) -> str:
    return posixpath.normpath(join(posixpath.dirname(manifest), relative))


class RustFinder(Finder):
    def find(self, module: str, importer: str, repository: Repository) -> v.Values:
        if module.startswith(FILES):
            paths = module.removeprefix(FILES).split("\n")
            path = next((path for path in paths if _is_source(path, repository)), None)
            return (v.Value(v.MODULE, path),) if path else v.ONLY_UNKNOWN
        # The unit follows a path itself, so only its first name is asked about.
        first = module.partition("::")[0]
        if first in ("crate", "self", "super"):
            return (v.Value(v.MODULE, _crate_root(importer, repository)),)
        manifest = None if first in STANDARD_CRATES else _manifest_of(first, importer, repository)
        library = manifest and _library(manifest, repository)
        return (v.Value(v.MODULE, library),) if library else v.ONLY_EXTERNAL

    def origin(self, module: str) -> Origin:
        return "stdlib" if module.partition("::")[0] in STANDARD_CRATES else "external"


def _is_source(path: str, repository: Repository) -> bool:
    return path.endswith(".rs") and repository.has(path)


def _library(manifest: str, repository: Repository) -> str | None:
    parsed = repository.config(manifest, _parse)
    path = _beside(manifest, parsed.library) if parsed else ""
    return path if _is_source(path, repository) else None


def _crate_root(path: str, repository: Repository) -> str:
    """The top of the `mod` declarations that lead to a file."""
    seen = {path}
    while parents := repository.providers(package_id("rust", MODULES), path):
        path = min((file for file, _ in parents), key=lambda file: not file.endswith("lib.rs"))
        if path in seen:
            break
        seen.add(path)
    folder, _, name = path.rpartition("/")
    if name in ("lib.rs", "main.rs") or f"/{folder}".endswith("/bin"):
        return path
    # A file that a macro declares still belongs to the library in whose folder it lies.
    for around in folders_around(path):
        library = _library(join(around, _MANIFEST), repository)
        if library and "/" in library and path.startswith(library.rpartition("/")[0] + "/"):
            return library
    return path


def _manifest_of(name: str, importer: str, repository: Repository) -> str | None:
    """The manifest of the crate that goes by this name in the importer's code."""
    wanted = None
    for folder in folders_around(importer):
        path = join(folder, _MANIFEST)
        if (manifest := repository.config(path, _parse)) is None:
            continue
        if wanted is None:
            if manifest.name == name:
                return path
            wanted = manifest.dependencies.get(name, _Dependency("", "", False))
        if wanted.from_workspace:
            wanted = manifest.shared.get(name, wanted)
        if wanted.path:
            return _beside(path, join(wanted.path, _MANIFEST))
    # A workspace may patch in its own copy of a published crate, or rename a library.
    for path in by_distance(repository.named(_MANIFEST), importer):
        other = repository.config(path, _parse)
        if other and (
            other.package == wanted.package if wanted and wanted.package else other.name == name
        ):
            return path
    return None
