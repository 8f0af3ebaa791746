"""A first look at a repository."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from posixpath import basename, dirname

from sleuth.graph import Scope
from sleuth.query.combined import labelled
from sleuth.query.corpus import Corpus
from sleuth.query.map.brief import brief
from sleuth.query.map.build import build_map
from sleuth.query.map.model import CodeMap
from sleuth.query.rows import Overview, local_name
from sleuth.store.protocol import Selection

LISTED = 12
_MOST_USED = 3
_LISTING_CHARS = 500
_PATHS = ("path", "file", "from", "to")
_FOR_PROGRAMS = {
    "components": ("path", "files", "lines", "language", "file", "summary"),
    "links": ("from", "to", "count", "file", "line"),
    "models": ("name", "file", "line"),
}
_ENTRY_NAMES = ("main", "__main__", "cli", "manage", "wsgi", "asgi", "create_app", "server")
_ENTRY_FILES = ("__init__.py", "index.ts", "index.js", "lib.rs")


def languages(corpus: Corpus) -> dict[str, int]:
    return _commonest(file.language for file in corpus.files.values())


def folders(corpus: Corpus) -> dict[str, int]:
    return _commonest("/".join(path.split("/")[:-1][:2]) or "." for path in corpus.files)


def files_beside(scopes: Iterable[Scope], corpus: Corpus) -> dict[str, list[str]]:
    """For each folder of these scopes that is small enough, its files of their language."""
    homes = (corpus.files.get(s.file) for s in scopes if s.kind != "section" and not s.is_test)
    places = dict.fromkeys((dirname(file.path), file.language) for file in homes if file)
    names = defaultdict(list)
    for file in corpus.files.values():
        if not file.is_test and (place := (dirname(file.path), file.language)) in places:
            names[place].append(basename(file.path))
    listed: dict[str, list[str]] = {}
    room = _LISTING_CHARS
    for folder, language in places:
        beside = sorted(names[folder, language])
        if len(beside) > 1 and (size := len(" ".join([folder, *beside]))) <= room:
            listed.setdefault(folder or ".", []).extend(beside)
            room -= size
    return listed


def overview(corpus: Corpus) -> Overview:
    trees = corpus.trees.by_label
    maps = {label: build_map(trees[label].snapshot) for label in corpus.labels}
    central = [scope for scope, _ in corpus.snapshot.most_used(LISTED)]
    return Overview(languages(corpus), folders(corpus), _entry_points(corpus, maps), central, maps)


def describe_overview(row: Overview) -> str:
    lines = [
        line for label, found in row.maps.items() for line in brief(found, labelled(label, ""))
    ]
    by_language = ", ".join(f"{name} {count}" for name, count in list(row.languages.items())[:6])
    lines.append(f"Files by language: {by_language}")
    if not any(found.entries for found in row.maps.values()):
        lines.append(f"Entry points, guessed from names: {_places(row.entry_points)}")
    return "\n".join([*lines, f"Most used: {_places(row.central[:_MOST_USED])}"])


def map_fields(row: Overview) -> dict[str, list[object]]:
    """The maps as programs see them: plain data, with each path as a query takes it."""
    fields: dict[str, list[object]] = {"components": [], "links": [], "models": [], "libraries": []}
    for label, found in row.maps.items():
        data = found.model_dump(include=set(fields))
        fields["libraries"] += [library.name for library in found.libraries]
        for name, keys in _FOR_PROGRAMS.items():
            fields[name] += [
                {key: labelled(label, item[key]) if key in _PATHS else item[key] for key in keys}
                for item in data[name]
            ]
    return fields


def _entry_points(corpus: Corpus, maps: Mapping[str, CodeMap]) -> list[Scope]:
    """Where programs start and routes are registered; then guesses from conventional names."""
    starts: list[str] = []
    for label, found in maps.items():
        first = [place.file for place in found.reading if place.kind in ("main", "routes")]
        kinds = ("main", "command")
        handlers = [e.handler or e.file for e in found.entries if e.kind in kinds]
        starts += [labelled(label, id) for id in (*first, *handlers)]
    if not starts:  # a library
        roots = [path for path in corpus.files if path.rpartition("/")[2] in _ENTRY_FILES]
        roots = [path for path in roots if not corpus.files[path].is_test]
        starts = sorted(roots, key=lambda path: path.count("/"))[:3]
    known = {scope.id: scope for scope in corpus.snapshot.find(Selection(ids=starts))}
    wanted = Selection(names=_ENTRY_NAMES, kinds=("module", "function", "method"), is_test=False)
    guessed = sorted(corpus.snapshot.find(wanted), key=lambda scope: scope.file.count("/"))
    return list(dict.fromkeys([*(known[id] for id in starts if id in known), *guessed]))[:LISTED]


def _places(scopes: Iterable[Scope]) -> str:
    return ", ".join(f"{local_name(scope)} ({scope.file})" for scope in scopes) or "none"


def _commonest(values: Iterable[str]) -> dict[str, int]:
    return dict(Counter(values).most_common(2 * LISTED))
