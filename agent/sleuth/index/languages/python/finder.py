"""Python's modules. Any folder that is not itself a package may be a source root."""

import sys

from sleuth.graph import Origin
from sleuth.index.facts import FIXTURES
from sleuth.index.languages.python import dependencies
from sleuth.index.languages.templates.jinja_names import TEMPLATE, find_template
from sleuth.index.linking import values as v
from sleuth.index.linking.finder import EntryPoint, Finder, by_distance, folders_around, join
from sleuth.index.linking.repository import Repository

_SOURCE_ROOTS = ("src", "lib")


def _module_at(stem: str, repository: Repository) -> v.Values:
    for path in (
        join(stem, "__init__.py"),
        f"{stem}.py",
        join(stem, "__init__.pyi"),
        f"{stem}.pyi",
    ):
        if repository.has(path):
            return (v.Value(v.MODULE, path),)
    return (v.Value(v.FOLDER, stem),) if repository.has_folder(stem) else ()


def _is_package(folder: str, repository: Repository) -> bool:
    return repository.has(join(folder, "__init__.py"))


def _may_be_root(path: str, around: list[str], repository: Repository) -> bool:
    root = path.rpartition("/")[0]
    return root in around or not _is_package(root, repository)


class PythonFinder(Finder):
    def find(self, module: str, importer: str, repository: Repository) -> v.Values:
        if module == FIXTURES:
            around = folders_around(importer)
            paths = [importer, *(join(folder, "conftest.py") for folder in around)]
            return tuple(v.Value(v.MODULE, path) for path in paths if repository.has(path))
        if module.startswith(TEMPLATE):
            found = find_template(module, importer, repository)
            return (v.Value(v.MODULE, found),) if found else v.ONLY_EXTERNAL
        dotted = module.lstrip(".")
        if dots := len(module) - len(dotted):
            around = folders_around(importer)
            if dots > len(around):
                return v.ONLY_UNKNOWN
            stem = join(around[dots - 1], dotted.replace(".", "/")).rstrip("/")
            return _module_at(stem, repository) or v.ONLY_UNKNOWN
        return self._absolute(dotted.replace(".", "/"), importer, repository)

    def _absolute(self, relative: str, importer: str, repository: Repository) -> v.Values:
        top = relative.partition("/")[0]
        around = folders_around(importer)
        is_standard = top in sys.stdlib_module_names
        folder: v.Values = ()
        stray: v.Values = ()
        is_ours = False
        paths = [*repository.named(top), *repository.named(f"{top}.py")]
        if is_standard:  # only what stands beside the importer can hide it
            paths = [path for path in paths if path.rpartition("/")[0] == around[0]]
        elif len(paths) > 1:
            paths = [path for path in paths if _may_be_root(path, around, repository)]
        for path in by_distance(paths, importer):
            root = path.rpartition("/")[0]
            if path == importer:
                continue
            if root and _is_package(root, repository):
                # A stray `__init__.py` in a root above the importer: trust only a dotted match.
                if root in around and top != relative and not is_standard:
                    stray = stray or _module_at(join(root, relative), repository)
                continue
            is_package = _is_package(path, repository)
            # A lone file or a bare folder far from the importer is more likely a namesake.
            is_near = root in around or root.rpartition("/")[2] in _SOURCE_ROOTS
            if not is_package and (not is_near or (is_standard and not path.endswith(".py"))):
                continue
            is_ours = is_ours or is_package
            module = _module_at(join(root, relative), repository)
            if module and module[0].kind == v.MODULE:
                return module
            if module and not folder and self._holds_python(module[0], repository):
                folder = module
        if folder or is_standard:
            return folder or v.ONLY_EXTERNAL
        missing = v.ONLY_UNKNOWN if is_ours else v.ONLY_EXTERNAL
        return stray or self._beside(relative, importer, repository) or missing

    def _holds_python(self, folder: v.Value, repository: Repository) -> bool:
        children = repository.children(folder.file)
        return any(path.endswith(".py") or _is_package(path, repository) for path in children)

    def _beside(self, relative: str, importer: str, repository: Repository) -> v.Values:
        """When the repository's root is itself the package that is named."""
        top, _, rest = relative.partition("/")
        if rest and _is_package("", repository) and not repository.named(top):
            return tuple(m for m in _module_at(rest, repository) if m.file != importer)
        return ()

    def submodule(self, parent: v.Value, name: str, repository: Repository) -> v.Values:
        if parent.kind == v.FOLDER:
            return _module_at(join(parent.file, name), repository)
        folder, _, file = parent.file.rpartition("/")
        return _module_at(join(folder, name), repository) if file.startswith("__init__.") else ()

    def origin(self, module: str) -> Origin:
        return "stdlib" if module.partition(".")[0] in sys.stdlib_module_names else "external"

    def declares(self, module: str, importer: str, repository: Repository) -> bool | None:
        top = module.partition(".")[0]
        is_standard = top in sys.stdlib_module_names or top == "_typeshed"
        return is_standard or dependencies.declares(top, importer, repository)

    def entry_points(self, path: str, repository: Repository) -> list[EntryPoint]:
        ending = f"/{path}".removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        return [
            (kind, name, members)
            for manifest, module, (kind, name, members) in dependencies.entry_points(
                path, repository
            )
            if ending.endswith(f".{module}")
            and self.find(module, manifest, repository) == (v.Value(v.MODULE, path),)
        ]

    def star_brings(self, name: str) -> bool:
        return not name.startswith("_")
