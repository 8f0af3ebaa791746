"""Modules as Node and TypeScript find them: relative paths, tsconfig `paths`, and workspaces."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any

from sleuth import jsonc
from sleuth.graph import Origin
from sleuth.index.detect import is_test_path
from sleuth.index.languages.typescript.aliases import ALIASES, aliased
from sleuth.index.linking import values as v
from sleuth.index.linking.finder import EntryPoint, Finder, by_distance, folders_around, join
from sleuth.index.linking.repository import Repository, is_link_config, package_id

_SUFFIXES = (".ts", ".tsx", ".js", ".jsx", ".mts", ".cts", ".mjs", ".cjs", ".d.ts", ".vue")
_COMPILED = re.compile(r"(?:\.d)?\.[cm]?[jt]sx?$")
_BUILD_FOLDER = re.compile(r"^(?:dist|build|lib|out)/(?:(?:esm|cjs|es|types|src)/)?")
_ALIAS = re.compile(r"(?:npm|workspace):(@?[a-z][^@]*)")
_FOLDER = re.compile(r"file:|link:|portal:|(?:workspace:)?(?=\.\.?/)")
_KINDS = ("optionalDependencies", "peerDependencies", "devDependencies", "dependencies")
_CONVENTIONS = {"$lib": ["src/lib"], "@": ["src", "app", "."], "~": ["app", ".", "src"]}
_MAX_CONFIGS = 32
_BUILTIN = """assert async_hooks buffer child_process cluster console constants crypto dgram dns
    events fs http http2 https inspector module net os path perf_hooks process querystring readline
    repl stream string_decoder timers tls tty url util v8 vm worker_threads zlib globalThis"""

Json = dict[str, Any]


def _parse(text: str) -> Json:
    """JSON with comments and trailing commas. What cannot be read says nothing."""
    try:
        return _table(jsonc.loads(text))
    except (ValueError, RecursionError):
        return {}


def _table(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def _strings(value: object) -> Iterator[str]:
    """Every string in a value, such as the targets under all conditions of an export."""
    stack = [value]
    while stack:
        value = stack.pop()
        if isinstance(value, str):
            yield value
        elif isinstance(value, list | dict):
            stack += reversed(list(value.values()) if isinstance(value, dict) else value)


def _under(folder: str, relative: str) -> str:
    path = posixpath.normpath(posixpath.join(folder, relative))
    return "" if path == "." else path


def _mapped(name: str, table: Json) -> Iterator[str]:
    """The targets for a name, in a table whose keys may hold a `*`. The longest prefix wins."""
    yield from _strings(table.get(name))
    for pattern in sorted(table, key=lambda key: -key.find("*")):
        prefix, star, suffix = pattern.partition("*")
        if star and name.startswith(prefix) and name[len(prefix) :].endswith(suffix):
            middle = name[len(prefix) : len(name) - len(suffix)]
            yield from (target.replace("*", middle) for target in _strings(table[pattern]))


def _split(module: str) -> tuple[str, str]:
    """A package's name, and the path inside it."""
    pieces = module.split("/")
    size = 2 if module.startswith("@") else 1
    return "/".join(pieces[:size]), "/".join([".", *pieces[size:]])


def _dependencies(importer: str, repository: Repository) -> Json:
    """What the manifests around a file declare. The nearest decides the version."""
    declared: Json = {}
    for folder in reversed(folders_around(importer)):
        manifest = repository.config(join(folder, "package.json"), _parse) or {}
        for kind in _KINDS:
            declared |= _table(manifest.get(kind))
    return declared


class _Search:
    def __init__(self, importer: str, repository: Repository) -> None:
        self.importer = importer
        self.repository = repository

    def file(self, path: str) -> str | None:
        stem = _COMPILED.sub("", path)
        is_typescript = self.importer.endswith(("ts", "tsx"))
        suffixes: tuple[str, ...] = _SUFFIXES if is_typescript else (".js", *_SUFFIXES)
        exact = [] if stem != path and is_typescript and "js" in path[-3:] else [path]
        stems = (stem, join(path, "index"))
        for candidate in (*exact, *(stem + suffix for stem in stems for suffix in suffixes)):
            if self.repository.has(candidate) and not is_link_config(candidate):
                return candidate
        return None

    def relative(self, module: str) -> str | None:
        path = _under(posixpath.dirname(self.importer), module)
        return self.file(path) or self._entry(path, ".")

    def bare(self, module: str) -> str | None:
        found = self._by_tsconfig(module) or self._by_bundler(module) or self._by_imports(module)
        return found or self._in_workspace(module) or self._by_convention(module)

    def _by_bundler(self, module: str) -> str | None:
        for folder in folders_around(self.importer):
            for alias in (module, *folders_around(module)[:-1]):
                for _, key in self.repository.providers(
                    package_id("javascript", ALIASES), f"{folder}:{alias}"
                ):
                    if found := self.file(aliased(key, module.removeprefix(alias))):
                        return found
        return None

    def _by_convention(self, module: str) -> str | None:
        """SvelteKit, Nuxt and Vue CLI define these aliases in files that are not checked in."""
        alias, _, rest = module.partition("/")
        for folder in folders_around(self.importer) if alias in _CONVENTIONS else ():
            if alias == "$lib" or self.repository.has(join(folder, "package.json")):
                paths = (_under(folder, f"{root}/{rest}") for root in _CONVENTIONS[alias])
                if (found := next(filter(None, map(self.file, paths)), None)) or alias != "$lib":
                    return found
        return None

    def _by_tsconfig(self, module: str) -> str | None:
        for folder in folders_around(self.importer):
            for name in ("tsconfig.json", "jsconfig.json"):
                if found := self._by_options(module, join(folder, name)):
                    return found
        return None

    def _by_options(self, module: str, config: str) -> str | None:
        base = paths = None
        for path, options in self._options(config):
            folder = posixpath.dirname(path)
            if base is None and isinstance(options.get("baseUrl"), str):
                base = _under(folder, options["baseUrl"])
            if paths is None and "paths" in options:
                paths = folder, _table(options["paths"])
        targets = []
        if paths:
            root = paths[0] if base is None else base
            targets = [_under(root, target) for target in _mapped(module, paths[1])]
        if base is not None:
            targets.append(_under(base, module))
        return next(filter(None, map(self.file, targets)), None)

    def _options(self, config: str) -> Iterator[tuple[str, Json]]:
        """The compiler options of a config, then of those it extends, then of its references."""
        stack, seen = [config], set[str]()
        while stack and len(seen) < _MAX_CONFIGS:
            path = stack.pop()
            if path in seen or (content := self.repository.config(path, _parse)) is None:
                continue
            seen.add(path)
            yield path, _table(content.get("compilerOptions"))
            folder = posixpath.dirname(path)
            referenced = (_under(folder, name) for name in _strings(content.get("references")))
            stack += [other for other in referenced if posixpath.dirname(other) == folder]
            for name in _strings(content.get("extends")):
                package, rest = (folder, name) if name.startswith(".") else self._package(name)
                if package is not None:
                    other = _under(package, "tsconfig.json" if rest == "." else rest)
                    stack.append(other if other.endswith(".json") else f"{other}.json")

    def _by_imports(self, module: str) -> str | None:
        for folder in folders_around(self.importer) if module.startswith("#") else ():
            if manifest := self.repository.config(join(folder, "package.json"), _parse):
                return self._source(folder, list(_mapped(module, _table(manifest.get("imports")))))
        return None

    def _package(self, module: str) -> tuple[str | None, str]:
        """The folder of the workspace package that a module is in, and the path inside it."""
        name, inside = _split(module)
        if (linked := self._linked_folder(name)) is not None:
            return linked, inside
        version = _dependencies(self.importer, self.repository).get(name)
        if isinstance(version, str) and (alias := _ALIAS.match(version)):
            name = alias[1]
        # A namesake among the tests' files is a fake, unless the manifest points to a folder.
        is_local = isinstance(version, str) and version.startswith("workspace:")
        takes_fakes = is_local or is_test_path(self.importer)
        manifests = [
            path
            for path in self.repository.named("package.json")
            if (self.repository.config(path, _parse) or {}).get("name") == name
            and (takes_fakes or not is_test_path(path))
        ]
        folder = posixpath.dirname(by_distance(manifests, self.importer)[0]) if manifests else None
        return folder, inside

    def _linked_folder(self, name: str) -> str | None:
        """Where a dependency such as `file:../money` points, whatever that package calls itself."""
        for folder in folders_around(self.importer):
            manifest = self.repository.config(join(folder, "package.json"), _parse) or {}
            for kind in _KINDS:
                if isinstance(version := _table(manifest.get(kind)).get(name), str):
                    path = _FOLDER.match(version)
                    return _under(folder, version[path.end() :]) if path else None
        return None

    def _in_workspace(self, module: str) -> str | None:
        folder, inside = self._package(module)
        return None if folder is None else self._entry(folder, inside)

    def _entry(self, folder: str, inside: str) -> str | None:
        manifest = self.repository.config(join(folder, "package.json"), _parse)
        if manifest is None:
            return None
        exports = manifest.get("exports")
        if not any(key.startswith(".") for key in _table(exports)):
            exports = {
                ".": [exports, *(manifest.get(k) for k in ("source", "module", "main", "types"))]
            }
        return self._source(folder, [*_mapped(inside, _table(exports)), inside])

    def commands(self, path: str) -> Iterator[str]:
        """The names under which the nearest manifest's `bin` installs this file."""
        for folder in folders_around(path):
            if manifest := self.repository.config(join(folder, "package.json"), _parse):
                own = str(manifest.get("name", "")).rpartition("/")[2]
                for name, target in (
                    _table(manifest.get("bin")) or {own: manifest.get("bin")}
                ).items():
                    if isinstance(target, str) and self._source(folder, [target]) == path:
                        yield name
                return

    def _source(self, folder: str, targets: list[str]) -> str | None:
        """A manifest names built files, so the sources that they come from are tried too."""
        for target in targets:
            target = posixpath.normpath(target)
            for candidate in (f"src/{_BUILD_FOLDER.sub('', target)}", target):
                if found := self.file(_under(folder, candidate)):
                    return found
        return None


class NodeFinder(Finder):
    def find(self, module: str, importer: str, repository: Repository) -> v.Values:
        search = _Search(importer, repository)
        is_relative = module.startswith(".")
        if path := search.relative(module) if is_relative else search.bare(module):
            return (v.Value(v.MODULE, path),)
        is_ours = is_relative or module.startswith(("@/", "~/", "#"))
        return v.ONLY_UNKNOWN if is_ours else v.ONLY_EXTERNAL

    def origin(self, module: str) -> Origin:
        is_builtin = module.startswith("node:") or module.partition("/")[0] in _BUILTIN.split()
        return "stdlib" if is_builtin else "external"

    def declares(self, module: str, importer: str, repository: Repository) -> bool | None:
        # A scheme, as in `bun:test` or a URL, says where the module is.
        if ":" in module or self.origin(module) == "stdlib":
            return True
        declared, name = _dependencies(importer, repository), _split(module)[0]
        return (name in declared or f"@types/{name}" in declared) if declared else None

    def entry_points(self, path: str, repository: Repository) -> list[EntryPoint]:
        return [("command", name, []) for name in _Search(path, repository).commands(path)]

    def star_brings(self, name: str) -> bool:
        return name != "default"
