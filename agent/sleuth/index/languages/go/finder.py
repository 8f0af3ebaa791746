"""Go imports: a module's path from `go.mod`, then a folder inside it."""

import posixpath
import re
from typing import NamedTuple

from sleuth.graph import Origin
from sleuth.index.languages.go.names import package_of
from sleuth.index.linking import values as v
from sleuth.index.linking.finder import Finder, by_distance, folders_around, join
from sleuth.index.linking.repository import Repository, package_id

_MODULE = re.compile(r'^\s*module[\s(]+"?([^\s"]+)', re.MULTILINE)
_REPLACED = re.compile(r'([^\s"]+)"?(?:[ \t]+v\S+)?[ \t]+=>[ \t]+"?(\.[^\s"]*)')
_REQUIRED = re.compile(r'([^\s"]+)"?[ \t]+v\d\S*[ \t]*$', re.MULTILINE)
_USED = re.compile(r'^[ \t]*(?:use[ \t]+)?"?(\.[^\s"]*)', re.MULTILINE)


class _Manifest(NamedTuple):
    """A `go.mod` or a `go.work`. Its folders are relative to it."""

    module: str
    replaced: list[tuple[str, str]]
    used: list[str]
    required: list[str]


def _parse(text: str) -> _Manifest:
    lines = [line.partition("//")[0] for line in text.splitlines() if len(line) < 1000]
    text = "\n".join(line for line in lines if line.strip())
    module = _MODULE.search(text)
    return _Manifest(
        module[1] if module else "",
        _REPLACED.findall(text),
        _USED.findall(text),
        _REQUIRED.findall(text),
    )


def _folder(base: str, relative: str) -> str:
    folder = posixpath.normpath(join(base, relative))
    return "" if folder == "." else folder


class GoFinder(Finder):
    def find(self, module: str, importer: str, repository: Repository) -> v.Values:
        inside = [
            (name, _folder(root, module[len(name) + 1 :]))
            for name, root in _modules(importer, repository)
            if name and f"{module}/".startswith(f"{name}/")
        ]
        # The longest name wins, as a module may lie inside another.
        folders = [folder for _, folder in sorted(inside, key=lambda pair: -len(pair[0]))]
        if module.startswith("."):
            folders = [_folder(importer.rpartition("/")[0], module)]
        folders += [join(folder, f"vendor/{module}") for folder in folders_around(importer)]
        for folder in folders:
            package = package_id("go", package_of(folder))
            if repository.has_folder(folder) and repository.providers(package, ""):
                return (v.Value(v.PACKAGE, package),)
        return v.ONLY_EXTERNAL

    def declares(self, module: str, importer: str, repository: Repository) -> bool | None:
        if self.origin(module) == "stdlib":
            return True
        manifests = (repository.config(join(f, "go.mod"), _parse) for f in folders_around(importer))
        required = [name for manifest in manifests if manifest for name in manifest.required]
        return any(f"{module}/".startswith(f"{name}/") for name in required) if required else None

    def origin(self, module: str) -> Origin:
        return "external" if "." in module.partition("/")[0] or module == "C" else "stdlib"


def _modules(importer: str, repository: Repository) -> list[tuple[str, str]]:
    """Each module's path and folder: first those that the importer's own manifests name."""
    found = []
    manifests = []
    for folder in folders_around(importer):
        for name in ("go.work", "go.mod"):
            if manifest := repository.config(join(folder, name), _parse):
                found += [(path, _folder(folder, to)) for path, to in manifest.replaced]
                manifests += [join(_folder(folder, used), "go.mod") for used in manifest.used]
    for path in manifests + by_distance(repository.named("go.mod"), importer):
        if manifest := repository.config(path, _parse):
            found.append((manifest.module, path.rpartition("/")[0]))
    return found
