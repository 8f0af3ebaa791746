"""The files and lines of a question's trees, read once each."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable
from copy import copy
from fnmatch import fnmatchcase

from sleuth.errors import did_you_mean
from sleuth.graph import File, Part, Scope, split_lines
from sleuth.query.bounds import QueryError
from sleuth.query.combined import labelled
from sleuth.query.open_trees import ATTACHMENT, Labels, OpenTrees
from sleuth.query.trees import Tree
from sleuth.store.protocol import Selection, Snapshot


def glob_matches(text: str, glob: str) -> bool:
    """`*` also crosses `/`, `**/` may be empty, and a glob with no `/` may match the last part."""
    return (
        fnmatchcase(text, glob)
        or ("**/" in glob and fnmatchcase(text, glob.replace("**/", "")))
        or ("/" not in glob and fnmatchcase(text.rpartition("/")[2], glob))
    )


class Corpus:
    """It holds all that the question has opened or was given; `within` gives a narrower one."""

    def __init__(self, source: Snapshot | OpenTrees) -> None:
        self.trees = source if isinstance(source, OpenTrees) else OpenTrees(Tree("", source))
        self._labels: Labels | None = None
        self._files: dict[Labels | None, dict[str, File]] = {}
        """Shared by the views. Keeping the views themselves would make a cycle."""
        self._attachments: dict[str, File] = {}
        self._lines: dict[str, list[str]] = {}
        self._scopes: dict[str, list[Scope]] = {}

    @property
    def labels(self) -> Labels:
        return self._labels or tuple(self.trees.by_label)

    @property
    def snapshot(self) -> Snapshot:
        return self.trees.snapshot(self.labels)

    @property
    def prefix(self) -> str:
        """What every path here starts with, which a program therefore need not write."""
        return labelled(self.labels[0], "") if len(self.labels) == 1 else ""

    @property
    def files(self) -> dict[str, File]:
        if self._labels not in self._files:
            self._files[self._labels] = self._list_files()
        return self._files[self._labels]

    def _list_files(self) -> dict[str, File]:
        if self._labels is not None and len(self._labels) == 1:
            return {file.path: file for file in self.snapshot.files()}
        files = {
            path: f for label in self.labels for path, f in self.within((label,)).files.items()
        }
        return files if self._labels else files | self._attachments

    def file(self, path: str) -> File | None:
        return self.files.get(path)

    def tree_of(self, path: str) -> Tree | None:
        """None for the question's own files, and for attachments."""
        label, _ = self.trees.split(path)
        return self.trees.by_label[label] if label else None

    def is_own(self, path: str) -> bool:
        """Whether the file is in the question's snapshot, and so may change in a later one."""
        return path not in self._attachments and not self.tree_of(path)

    def within(self, labels: Labels | None) -> "Corpus":
        view = copy(self)
        view._labels = labels
        return view

    def reaching(self, places: Iterable[str]) -> "Corpus":
        """This corpus; or if these paths or ids lie in other trees, one of those."""
        labels = {self.trees.split(place)[0] for place in places}
        if labels <= set(self.labels):
            return self
        return self.within(tuple(label for label in self.trees.by_label if label in labels))

    def naming(self, paths: Collection[str]) -> "Corpus":
        """The same for paths as a program writes them, where no label means this corpus."""
        if any(path.startswith(f"{ATTACHMENT}:") for path in paths):
            return self.within(None)
        return self.reaching(self.qualified(path) for path in paths)

    def qualified(self, path: str) -> str:
        return path if self.trees.split(path)[0] else self.prefix + path

    def open(self, tree: Tree) -> str:
        label = self.trees.add(tree)
        self._files.pop(None, None)
        return label

    def attach(self, name: str, text: str) -> str:
        """Make the text a file that can be read and cited, and give its path."""
        path, repeat = labelled(ATTACHMENT, name), 1
        while path in self._attachments:
            repeat += 1
            path = labelled(ATTACHMENT, f"{repeat}-{name}")
        lines = self._lines[path] = split_lines(text)
        self._scopes[path] = [Scope(path, name, name, "module", path, 1, len(lines), "text")]
        digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()
        self._attachments[path] = File(path, "text", len(lines), digest)
        self._files.pop(None, None)
        return path

    def texts(self, paths: Collection[str]) -> dict[str, str]:
        """Not kept, for a search that reads far more than it shows."""
        attached = {
            path: "\n".join(self._lines[path]) for path in paths if path in self._attachments
        }
        return self.reaching(paths).snapshot.texts(paths) | attached

    def load_lines(self, paths: Iterable[str]) -> None:
        if absent := set(paths) - self._lines.keys():
            for path, text in self.texts(absent).items():
                self._lines[path] = split_lines(text)

    def load_scopes(self, paths: Iterable[str]) -> None:
        if absent := set(paths) - self._scopes.keys():
            by_file = defaultdict(list)
            for scope in self.reaching(absent).snapshot.find(Selection(files=absent)):
                by_file[scope.file].append(scope)
            self._scopes.update({path: by_file[path] for path in absent})

    def lines(self, path: str) -> list[str]:
        self.load_lines([path])
        return self._lines.get(path, [])

    def text(self, path: str, start: int, end: int) -> str:
        return "\n".join(self.lines(path)[start - 1 : end])

    def scopes_in(self, path: str) -> list[Scope]:
        self.load_scopes([path])
        return self._scopes[path]

    def owner(self, path: str, line: int) -> Scope:
        """The innermost scope around a line. A variable inside a function gives way to it."""
        scopes = self.scopes_in(path)
        around = [scope for scope in scopes if scope.start_line <= line <= scope.end_line]
        if any(scope.kind in ("function", "method") for scope in around):
            around = [scope for scope in around if scope.kind != "variable"]
        return min(reversed(around), key=lambda s: s.end_line - s.start_line, default=scopes[0])

    def part(self, path: str, line: int) -> Part | None:
        parts = self.files[path].parts if path in self.files else ()
        return next((part for part in parts if part.start_line <= line <= part.end_line), None)

    def paths_ending(self, name: str) -> list[str]:
        """The file of exactly this path, else those whose path ends with it."""
        name = name.removeprefix("./")
        if name in self.files:
            return [name]
        label, colon, rest = name.partition(":")
        endings = (f"/{name}", f":{name}")
        paths = [path for path in self.files if path.endswith(endings)]
        if colon and not paths:
            return [p for p in self.files if p.startswith(label + colon) and p.endswith(f"/{rest}")]
        exact = [path for path in paths if path.partition(":")[2] == name]
        return [path for path in paths if ":" not in path] or exact or paths

    def paths(self, wanted: str | None) -> list[str]:
        """The files meant by a path, a folder from the root, the end of either, or a glob."""
        if wanted is None or wanted in (".", "./"):
            return list(self.files)
        if wanted in self.files:
            return [wanted]
        label, rest = self.trees.split(wanted)
        splits = ((path, *self.trees.split(path)) for path in self.files)
        plain = {path: own for path, its_label, own in splits if label in ("", its_label)}
        folder = f"/{rest.removeprefix('./').strip('/')}/"
        return (
            [path for path, own in plain.items() if not rest or f"/{own}".startswith(folder)]
            or self.paths_ending(wanted)
            or [p for p, own in plain.items() if folder in f"/{own}" or glob_matches(own, rest)]
        )

    def one_path(self, wanted: str) -> str:
        paths = self.paths_ending(wanted)
        if len(paths) > 1:
            raise QueryError(f"{wanted!r} could be any of {', '.join(paths[:8])}. Name one.")
        if not paths:
            raise QueryError(self.explain_absent(wanted))
        return paths[0]

    def explain_absent(self, wanted: str) -> str:
        for skip in self.snapshot.skipped():
            if f"{self.qualified(wanted)}/".startswith(f"{skip.file.rstrip('/')}/"):
                return f"{wanted!r} is not in the index: {skip.reason}."
        namesakes = self.paths_ending(wanted.rpartition("/")[2])
        hint = f" Did you mean {namesakes[0]!r}?" if namesakes else ""
        return f"No indexed file matches {wanted!r}." + (hint or did_you_mean(wanted, self.files))
