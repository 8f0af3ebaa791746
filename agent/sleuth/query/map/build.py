"""Makes the map of a snapshot, from its folders and its graph."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from posixpath import basename, dirname, normpath
from textwrap import shorten

from sleuth.errors import NotFound, did_you_mean
from sleuth.graph import File, Scope
from sleuth.query.map.data_models import data_models
from sleuth.query.map.libraries import main_libraries
from sleuth.query.map.links import choose_drawn, links_between, name_of
from sleuth.query.map.model import (
    ROOT,
    CodeMap,
    Component,
    LeftOut,
    Link,
    Place,
    PlaceKind,
    WayIn,
    holds,
    place_of,
)
from sleuth.query.map.partition import partition
from sleuth.query.map.sources import choose_sources
from sleuth.store.protocol import FileUse, Selection, Snapshot

KEY_SCOPES = 3
_SUMMARY_CHARS = 160
_HUBS = 3
_PACKAGE_FILES = ("__init__.py", "doc.go", "mod.rs", "lib.rs", "package-info.java", "index.ts")
_INTRODUCTION = re.compile(
    r"(?:(?P<readme>readme)|(?:docs?/)?(?:architecture|design))(?:\.(?:md|rst|txt|adoc))?", re.I
)
_MAIN_FILE = re.compile(r"(?:^|/)(?:_*main_*|manage|cli|app|server|program|\w*application)\.", re.I)
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\be\.g\.)(?<!\bi\.e\.) ")
_UNDERLINE = re.compile(r"^[ \t]*[=~^*#-]{3,}[ \t]*$", re.MULTILINE)
_LEGAL = re.compile(r"copyright|licen[sc]e", re.I)


def build_map(snapshot: Snapshot, path: str = ROOT, name: str = "") -> CodeMap:
    indexed = {file.path: file for file in snapshot.files()}
    return _Survey(snapshot, indexed, _located(snapshot, indexed, path)).result(name)


def _located(snapshot: Snapshot, indexed: Collection[str], wanted: str) -> str:
    """A folder or a file, given whole or by an end that only it has."""
    path = normpath(wanted)
    if path == ROOT or any(holds(path, file) for file in indexed):
        return path
    folders = {file[: slash.start()] for file in indexed for slash in re.finditer("/", file)}
    ends = sorted(place for place in (*folders, *indexed) if place.endswith(f"/{path}"))
    if len(ends) == 1:
        return ends[0]
    if ends:
        raise NotFound("path", f"{wanted!r} could be any of {', '.join(ends[:8])}. Name one.")
    for skip in snapshot.skipped():
        if holds(skip.file.rstrip("/"), path):
            raise NotFound("path", f"{wanted!r} is not in the index: {skip.reason}.")
    if path.startswith(("/", "../")):
        raise NotFound("path", f"{wanted!r} is outside the repository. To map it, use --repo.")
    hint = did_you_mean(path, sorted(folders)) or " Give a path from the repository's root."
    raise NotFound("path", f"No indexed folder or file is called {wanted!r}.{hint}")


class _Survey:
    def __init__(self, snapshot: Snapshot, indexed: Mapping[str, File], inside: str) -> None:
        self._snapshot = snapshot
        self._indexed = indexed
        self._inside = inside
        chosen, self._left_out = choose_sources(indexed.values(), inside)
        self._files = {file.path: file for file in chosen}
        whole = chosen if inside == ROOT else choose_sources(indexed.values(), ROOT)[0]
        self._whole = {file.path: file for file in whole}
        self._uses = snapshot.uses_from(self._whole.keys() | self._files.keys())
        self._owners, self._groups = partition(_weights(chosen, self._uses), inside)

    def result(self, name: str) -> CodeMap:
        links = links_between(self._uses, self._owners)
        components = self._components()
        choose_drawn(links, {each.path for each in components if each.kind == "rest"})
        models, found = data_models(self._snapshot, self._files, self._users)
        libraries, imported = main_libraries(self._snapshot, self._files)
        notes = [] if self._files else ["The index has no files, so there is nothing to map."]
        return CodeMap(
            name=name,
            path=self._inside,
            files=len(self._files),
            lines=sum(file.lines for file in self._files.values()),
            languages=dict(Counter(f.language for f in self._files.values()).most_common()),
            components=components,
            links=links,
            neighbours=self._neighbours(),
            entries=self._entries,
            models=models,
            models_found=found,
            libraries=libraries,
            libraries_found=imported,
            reading=list({place.file: place for place in self._reading()}.values()),
            left_out=[LeftOut(reason=r, files=n) for r, n in self._left_out.most_common()],
            notes=notes,
        )

    @cached_property
    def _used(self) -> list[tuple[str, str, str]]:
        """Each file, a top-level scope that it uses (or a member of), and that scope's file."""
        found = {
            (use.file, f"{use.target_file}::{name_of(use).partition('.')[0]}", use.target_file)
            for use in self._uses
            if use.target_file in self._files and use.target != use.target_file
        }
        return sorted(found)

    @cached_property
    def _users(self) -> Counter[str]:
        return Counter(id for _, id, _ in self._used)

    @cached_property
    def _reach(self) -> tuple[Counter[str], Counter[str]]:
        """For each file, how many others it uses, and how many use it."""
        pairs = sorted({(use.file, use.target_file) for use in self._uses})
        return Counter(user for user, _ in pairs), Counter(used for _, used in pairs)

    @cached_property
    def _entries(self) -> list[WayIn]:
        return [
            WayIn(
                kind=entry.kind,
                name=entry.name,
                handler=entry.handler,
                file=entry.file,
                line=entry.line,
                component=owner,
            )
            for entry in self._snapshot.entries()
            if (
                owner := self._owners.get((entry.handler or "").partition("::")[0])
                or self._owners.get(entry.file)
            )
            if not self._indexed[entry.file].is_test or entry.file in self._files
        ]

    def _components(self) -> list[Component]:
        members: defaultdict[str, list[File]] = defaultdict(list)
        for path, file in self._files.items():
            members[self._owners[path]].append(file)
        lines = {path: sum(file.lines for file in files) for path, files in members.items()}
        rests = {p for p in lines if 2 * lines[p] < sum(lines[q] for q in lines if holds(p, q))}
        names, keys = _short_names(members, self._groups), self._key_scopes()
        summaries = self._summaries(members)
        entries = Counter(entry.component for entry in self._entries)
        components = []
        for path, files in members.items():
            is_rest = path in rests or (path in self._groups and len(members) > 1)
            by_language: Counter[str] = Counter()
            for file in files:
                by_language[file.language] += file.lines
            summary, summary_file = summaries.get(path, ("", None))
            component = Component(
                path=path,
                name=names[path],
                kind="file" if path in self._files else "rest" if is_rest else "folder",
                files=len(files),
                lines=by_language.total(),
                language=by_language.most_common(1)[0][0],
                file=max(files, key=self._centrality).path,
                line=1,
                summary=summary,
                summary_file=summary_file,
                key_scopes=keys[path],
                also=_contents(files, path) if is_rest else [],
                entries=entries[path],
            )
            components.append(component)
        return sorted(components, key=lambda c: (c.kind == "rest", -c.lines, c.path))

    def _centrality(self, file: File) -> float:
        """High for a substantial file that both uses and is used, unlike a file of constants."""
        uses, used = (counts[file.path] for counts in self._reach)
        return float((1 + uses) * (1 + used) * file.lines)

    def _key_scopes(self) -> defaultdict[str, list[Place]]:
        """What a component offers: a use from outside it counts for more than one from inside."""
        scores: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for user, id, file in self._used:
            owner = self._owners[file]
            scores[owner][id] += 1 if self._owners.get(user) == owner else 3
        best = [id for ids in scores.values() for id, _ in ids.most_common(10 * KEY_SCOPES)]
        scopes = self._snapshot.find(Selection(ids=best))
        scopes.sort(key=lambda s: (_is_minor(s), -scores[self._owners[s.file]][s.id], s.id))
        keys: defaultdict[str, list[Place]] = defaultdict(list)
        for scope in scopes:
            places, count = keys[self._owners[scope.file]], self._users[scope.id]
            if len(places) < KEY_SCOPES and all(place.name != scope.name for place in places):
                places.append(place_of(scope, f"used by {_files(count)}", count))
        return keys

    def _summaries(self, components: Collection[str]) -> dict[str, tuple[str, str]]:
        """Each with its file: the component itself, or the one that speaks for its package."""
        speakers = {
            path: owner
            for path, owner in self._owners.items()
            if path == owner
            or (dirname(path) == owner and (basename(path) in _PACKAGE_FILES or path[-3:] == ".go"))
        }
        summaries: dict[str, tuple[str, str]] = {}
        for module in self._snapshot.find(Selection(ids=speakers)):
            text = first_sentence(module.docstring)
            is_of_package = text.startswith("Package ") and module.file not in components
            if text and (module.language != "go" or is_of_package):
                summaries.setdefault(speakers[module.file], (text, module.file))
        return summaries

    def _neighbours(self) -> list[Link]:
        """What is outside goes by the components of the whole repository's map."""
        if self._inside == ROOT:
            return []
        outer, _ = partition(_weights(self._whole.values(), self._uses))
        links = links_between(self._uses, outer | dict.fromkeys(self._files, "\0"))
        mine = [link for link in links if "\0" in (link.source, link.target)]
        return [
            link.model_copy(update={"source" if link.source == "\0" else "target": self._inside})
            for link in mine
        ]

    def _reading(self) -> Iterator[Place]:
        def place(kind: PlaceKind, file: str, note: str, line: int = 1, count: int = 0) -> Place:
            return Place(
                name=basename(file), file=file, line=line, kind=kind, note=note, count=count
            )

        prefix = "" if self._inside == ROOT else f"{self._inside}/"
        for path in self._indexed:
            if path.startswith(prefix) and (match := _INTRODUCTION.fullmatch(path, len(prefix))):
                if match["readme"]:
                    yield place("readme", path, "the introduction")
                else:
                    yield place("design", path, "its own account of its design")
        uses, used = self._reach
        mains = [e for e in self._entries if e.kind == "main" and _MAIN_FILE.search(e.file)]
        for entry in sorted(mains, key=lambda e: (e.file.count("/"), -uses[e.file]))[:1]:
            yield place("main", entry.file, "the program starts here", entry.line)
        routes = [entry for entry in self._entries if entry.kind == "route"]
        for path, count in Counter(entry.file for entry in routes).most_common(1):
            if count >= len(routes) / 3 and count > 1:
                line = next(entry.line for entry in routes if entry.file == path)
                yield place("routes", path, f"registers {count:,} routes", line, count)
        hubs: dict[str, str] = {}
        for file in sorted(self._files.values(), key=self._centrality, reverse=True):
            hubs.setdefault(self._owners[file.path], file.path)
        for path in list(hubs.values())[:_HUBS]:
            note = f"uses {_files(uses[path])}, and is used by {used[path]:,}"
            yield place("hub", path, note, count=used[path])


def _weights(files: Iterable[File], uses: Sequence[FileUse]) -> dict[str, float]:
    """Two parts size, where a long file counts for less than its length, and one part ties.

    A tie is another folder that a file uses or is used by.
    """
    sizes = {file.path: (file.lines + 1) ** 0.75 for file in files}
    pairs = {(use.file, use.target_file) for use in uses}
    ties = {(near, dirname(far)) for pair in pairs for near, far in (pair, pair[::-1])}
    counts = Counter(path for path, folder in ties if path in sizes and folder != dirname(path))
    scale = sum(sizes.values()) / 2 / max(counts.total(), len(sizes), 1)
    return {path: size + scale * counts[path] for path, size in sizes.items()}


def first_sentence(docstring: str) -> str:
    paragraph = " ".join(_UNDERLINE.sub("", docstring).strip().partition("\n\n")[0].split())
    if _LEGAL.search(paragraph):
        return ""
    return shorten(_SENTENCE_END.split(paragraph)[0], _SUMMARY_CHARS, placeholder=" …")


def _is_minor(scope: Scope) -> bool:
    """A logger or a field is used everywhere, and says little about the component."""
    return scope.kind == "variable" or scope.end_line - scope.start_line < 4


def _short_names(paths: Collection[str], groups: Collection[str]) -> dict[str, str]:
    """The last name of each path, or more where that is ambiguous or part of another component."""

    def end(path: str, length: int) -> str:
        return "/".join(path.split("/")[-length:])

    def name(path: str) -> str:
        outer = [p for p in paths if p != path and p not in groups and holds(p, path)]
        if outer:
            between = "/" if dirname(path) == outer[0] else "/…/"
            return name(outer[0]) + between + basename(path)
        length = 1
        while any(other != path and end(other, length) == end(path, length) for other in paths):
            length += 1
        return end(path, length)

    return {path: name(path) for path in paths}


def _contents(files: Sequence[File], folder: str) -> list[str]:
    """Its folders and then its files, each by size. A folder that is nearly all of it is opened."""
    parts: defaultdict[str, list[File]] = defaultdict(list)
    for file in files:
        name, slash, _ = file.path.removeprefix(f"{folder}/").partition("/")
        parts[name + slash].append(file)
    lines = {name: sum(file.lines for file in held) for name, held in parts.items()}
    first, *rest = sorted(parts, key=lambda name: (not name.endswith("/"), -lines[name], name))
    if first.endswith("/") and lines[first] > 0.9 * sum(lines.values()):
        inner = _contents(parts[first], normpath(f"{folder}/{first}"))
        return [*(first + name for name in inner), *rest]
    return [first, *rest]


def _files(count: int) -> str:
    return f"{count:,} file{'s' * (count != 1)}"
