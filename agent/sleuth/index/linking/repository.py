"""The linker's view of all files. Each look at it is noted in the memo as a `Read`."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from fnmatch import translate
from re import compile as compile_pattern
from typing import Any, TypeVar

from msgspec import msgpack

from sleuth.index import facts as f
from sleuth.index.languages import LANGUAGES, family_of
from sleuth.index.linking.fingerprints import Read, changed_parts
from sleuth.index.linking.memo import Memo
from sleuth.index.parsed import Memory

T = TypeVar("T")
Provider = tuple[str, str]
"""A file, and the key of its definition that has the member; NO_MEMBER for an inner package."""
NO_MEMBER = "\n"
PACKAGE_PREFIX = "package:"
"""Starts the memory's key for the providers of a name."""


_CONFIG = compile_pattern(
    "|".join(translate(pattern) for row in LANGUAGES.values() for pattern in row.configs)
)
_decode_providers = msgpack.Decoder(list[Provider]).decode


def is_link_config(path: str) -> bool:
    """Whether a file says how imports resolve, as `tsconfig.json` does."""
    return _CONFIG.match(path.rpartition("/")[2]) is not None


def content_key(path: str) -> str:
    return f"file:{path}"


def _package_key(package: str, name: str) -> str:
    return f"{PACKAGE_PREFIX}{package}\0{name}"


def package_id(language: str, package: str) -> str:
    return f"{family_of(language)}:{package}"


def extensions_of(language: str) -> str:
    """The package in which extensions are filed under the name of the type that they extend."""
    return package_id(language, "<extensions>")


class Loaded(dict[str, T]):
    """Loads what is missing."""

    def __init__(self, load: Callable[[str], T]) -> None:
        self._load = load

    def __missing__(self, key: str) -> T:
        value = self[key] = self._load(key)
        return value


class _Tree:
    """The files and their folders."""

    def __init__(self, files: Collection[str]) -> None:
        self.children: dict[str, list[str]] = {"": []}
        self.by_name: dict[str, list[str]] = {}
        for path in sorted({*files, *_folders(files)}):
            folder, _, name = path.rpartition("/")
            self.children.setdefault(folder, []).append(path)
            self.by_name.setdefault(name, []).append(path)


class Repository:
    def __init__(self, memory: Memory, memo: Memo) -> None:
        self._memory = memory
        self._memo = memo
        self.paths: set[str] = set(msgpack.decode(memory.get("paths") or b"\x90"))
        """Every file with facts, and every config file."""
        self.facts = Loaded(lambda path: f.decode_facts(self._content(path)))
        self.positions = Loaded(
            lambda path: {d.key: n for n, d in enumerate(self.facts[path].definitions)}
        )
        """By file and key, the index of each definition."""
        self.ids = Loaded(
            lambda path: [path] + [f"{path}::{d.key}" for d in self.facts[path].definitions[1:]]
        )
        """By file and index, the id of each definition. One copy of each is hashed only once."""
        self._known_tree: _Tree | None = None
        self._fresh: Mapping[str, bytes] = {}
        self._configs: dict[str, Any] = {}
        self._providers = Loaded(lambda key: _decode_providers(memory.get(key) or b"\x90"))

    def _content(self, path: str) -> bytes:
        return self._fresh.get(path) or self._memory.get(content_key(path)) or b""

    def unload(self, path: str) -> None:
        """Frees what is decoded of a file. The next look at it decodes it again."""
        for loaded in (self.facts, self.positions, self.ids):
            loaded.pop(path, None)

    # For finders

    def has(self, path: str) -> bool:
        self._memo.reads.append(("<file>", path))
        return path in self.paths

    def language(self, path: str) -> str:
        """Of a file that is parsed; otherwise empty."""
        if not self.has(path) or is_link_config(path):
            return ""
        self._memo.reads.append(("<language>", path))
        return self.facts[path].language

    def has_folder(self, path: str) -> bool:
        self._memo.reads.append(("<folder>", path))
        return path in self._tree.children

    def children(self, folder: str) -> list[str]:
        """The paths of the files and folders right inside a folder; the root is ``""``."""
        self._memo.reads.append(("<children>", folder))
        return self._tree.children.get(folder, [])

    def named(self, name: str) -> list[str]:
        """The paths of the files and folders, at any depth, that have this name."""
        self._memo.reads.append(("<named>", name))
        return self._tree.by_name.get(name, [])

    def config(self, path: str, parse: Callable[[str], T]) -> T | None:
        """A config file as `parse` reads it, or None if there is none."""
        self._memo.reads.append(("<config>", path))
        if path not in self.paths or not is_link_config(path):
            return None
        if path not in self._configs:
            self._configs[path] = parse(self._content(path).decode("utf-8-sig", errors="replace"))
        parsed: T = self._configs[path]
        return parsed

    def providers(self, package: str, name: str) -> list[Provider]:
        """Who adds `name` to a package. With an empty name, all who add anything."""
        key = _package_key(package, name)
        self._memo.reads.append(("<package>", key))
        return self._providers[key]

    @property
    def _tree(self) -> _Tree:
        if self._known_tree is None:
            self._known_tree = _Tree(self.paths)
        return self._known_tree

    # Updating

    def update(self, changed: Mapping[str, bytes], removed: Collection[str]) -> list[Read]:
        """Stores the changes, and says what now reads differently."""
        gone = sorted(self.paths.intersection(removed).difference(changed))
        old = self._memory.get_many(content_key(p) for p in (*changed, *gone) if p in self.paths)
        reads: list[Read] = []
        touched: set[str] = set()
        for path in (*changed, *gone):
            before, after = old.get(content_key(path)), changed.get(path)
            if before == after:
                continue
            if is_link_config(path):
                reads.append(("<config>", path))
                continue
            if after and not before:
                touched.update(self._republish(path, None, f.decode_head(after)))
                continue
            was, now = before and f.decode_facts(before), after and f.decode_facts(after)
            if was and now and was.language != now.language:
                reads.append(("<language>", path))
            if was:
                reads += changed_parts(path, was, now or _emptied(was))
            touched.update(self._republish(path, was or None, now or None))
        reads += [("<package>", key) for key in touched]
        self._fresh = changed
        self._memory.put_many({content_key(path): content for path, content in changed.items()})
        self._memory.put_many({key: msgpack.encode(self._sorted(key)) for key in touched})
        emptied = [key for key in touched if not self._providers[key]]
        self._memory.delete_many([*emptied, *(content_key(path) for path in gone)])
        return reads + self._set_paths(self.paths.union(changed).difference(gone))

    def _sorted(self, key: str) -> list[Provider]:
        self._providers[key].sort()
        return self._providers[key]

    def _republish(
        self, path: str, old: f.Facts | None, new: f.Facts | f.Head | None
    ) -> Iterator[str]:
        before, after = set(_published(old)), set(_published(new))
        for key, owner in before - after:
            self._providers[key].remove((path, owner))
            yield key
        for key, owner in after - before:
            self._providers[key].append((path, owner))
            yield key

    def _set_paths(self, paths: set[str]) -> list[Read]:
        if paths == self.paths:
            return []
        files, folders = paths ^ self.paths, _folders(paths) ^ _folders(self.paths)
        self.paths = paths
        self._memory.put_many({"paths": msgpack.encode(sorted(paths))})
        reads: list[Read] = [("<file>", path) for path in files]
        reads += [("<folder>", path) for path in folders]
        for path in files | folders:
            folder, _, name = path.rpartition("/")
            reads += [("<children>", folder), ("<named>", name)]
        return reads


def _emptied(facts: f.Facts) -> f.Facts:
    return f.Facts(facts.language, [], [], b"", [], 0, False, False)


def _folders(paths: Iterable[str]) -> set[str]:
    found: set[str] = set()
    for path in paths:
        while (path := path.rpartition("/")[0]) and path not in found:
            found.add(path)
    return found


def _published(facts: f.Facts | f.Head | None) -> Iterator[tuple[str, str]]:
    """The memory keys under which a file is a provider, each with the providing definition."""
    if facts is None:
        return
    for definition in facts.definitions:
        if definition.role == f.EXTENSION:
            yield _package_key(extensions_of(facts.language), definition.name), definition.key
        if (package := definition.package) is None:
            continue
        for name in ("", *definition.members):
            yield _package_key(package_id(facts.language, package), name), definition.key
        while package:
            package, _, name = package.rpartition(".")
            yield _package_key(package_id(facts.language, package), name), NO_MEMBER
