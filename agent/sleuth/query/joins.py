"""Where a name that is external to one repository is defined in another, or in a package."""

import re
from collections.abc import Iterator, Mapping, Sequence
from posixpath import dirname

from sleuth.graph import Certainty, Edge, Scope
from sleuth.index.languages import family_of
from sleuth.index.linking.routes import serves
from sleuth.store.protocol import Selection, Snapshot

_SEPARATOR = re.compile(r"\.|::|\\|/")
_DECLARED_NAME = {
    "package.json": re.compile(r'"name"\s*:\s*"([^"]+)"'),
    "go.mod": re.compile(r"^module\s+(\S+)", re.MULTILINE),
    "Cargo.toml": re.compile(r'^\[package\][^\[]*?^name\s*=\s*"([^"]+)"', re.MULTILINE),
}
_REQUEST = re.compile(r"[A-Z,*…]+ \S")

CrossEdge = tuple[str, Edge, str]
"""The label of the source's tree, an edge between plain ids, and that of the target's."""


class Exports:
    """The names that one tree offers to others."""

    def __init__(self, snapshot: Snapshot, modules: Sequence[str] = ()) -> None:
        """`modules` are names for the whole tree, besides those that its manifests declare."""
        self._snapshot = snapshot
        paths = [file.path for file in snapshot.files() if not file.is_test]
        self._folders = dict.fromkeys(modules, "")
        manifests = [path for path in paths if path.rpartition("/")[2] in _DECLARED_NAME]
        for path, text in snapshot.texts(manifests).items():
            if found := _DECLARED_NAME[path.rpartition("/")[2]].search(text):
                name = found[1].replace("-", "_") if path.endswith(".toml") else found[1]
                self._folders[name] = dirname(path)
        packages = {dirname(path) for path in paths if path.endswith("/__init__.py")}
        for folder in packages:
            if dirname(folder) not in packages:
                self._folders[folder.rpartition("/")[2]] = folder

    def find(self, name: str) -> list[Scope]:
        """The module must be this tree's, or the whole qualified name a scope's."""
        parts = _SEPARATOR.split(name)
        owners = (one for one in self._folders if parts[: len(_split(one))] == _split(one))
        module = max(owners, key=len, default=None)
        namesakes = self._snapshot.find(Selection(names=[parts[-1]], is_test=False))
        namesakes = [s for s in namesakes if s.name == parts[-1] and s.kind != "section"]
        exact = [scope for scope in namesakes if _split(scope.qualified_name) == parts]
        if module is None or exact:
            return exact if len(parts) > 1 else []
        inner, folder = parts[len(_split(module)) :], self._folders[module]
        scored = [
            (score, scope)
            for scope in namesakes
            if inner and (not folder or scope.file.startswith(f"{folder}/"))
            if (score := _fit(scope, inner, folder)) is not None
        ]
        best = max((score for score, _ in scored), default=None)
        return [scope for score, scope in scored if score == best] or self._inherited(name, inner)

    def _inherited(self, name: str, inner: list[str]) -> list[Scope]:
        """`Class.member`, where a base of the class has the member."""
        if len(inner) < 2:
            return []
        owners = self.find(name.removesuffix(inner[-1]).rstrip(".:/\\"))
        seen: set[str] = set()
        while ids := {scope.id for scope in owners if scope.kind != "module"} - seen:
            seen |= ids
            if members := self._snapshot.find(Selection(parent_ids=ids, names=[inner[-1]])):
                return members
            owners = [base for _, base in self._snapshot.edges(ids, "out", ["inherits"])]
        return []


def _split(name: str) -> list[str]:
    return _SEPARATOR.split(name)


def _fit(scope: Scope, inner: list[str], folder: str) -> tuple[int, bool, int] | None:
    """A package may export a name from any of its files, but a member belongs to its class."""
    is_module = scope.kind == "module"
    local = [] if is_module else _split(re.sub(r"#\d+", "", scope.id.partition("::")[2]))
    if local and inner[-len(local) :] != local:
        return None
    wanted = inner[: len(inner) - len(local)]
    place = _split(scope.file.removeprefix(f"{folder}/"))
    if not all(part in place for part in wanted if is_module or part[:1].isupper()):
        return None
    return sum(part in place for part in wanted), not scope.is_stub, -scope.file.count("/")


def defined_in(snapshot: Snapshot, name: str, modules: Sequence[str] = ()) -> list[Scope]:
    return Exports(snapshot, modules).find(name)


def cross_edges(trees: Mapping[str, Snapshot]) -> list[CrossEdge]:
    """Uses of another tree's definitions, and HTTP requests that one of its routes serves."""
    exports = {label: Exports(snapshot) for label, snapshot in trees.items()}
    found = []
    for label, snapshot in trees.items():
        names = snapshot.external_names()
        requests = [name for name in names if _REQUEST.match(name)]
        for other in trees.keys() - {label}:
            targets = {name: exports[other].find(name) for name in set(names) - set(requests)}
            found += [(label, edge, other) for edge in _edges(snapshot, targets, "")]
            targets = _handlers(trees[other], requests)
            found += [(label, edge, other) for edge in _edges(snapshot, targets, "http.request")]
    return sorted(found, key=lambda cross: (cross[0], cross[1].source, cross[1].line, cross[2]))


def _handlers(snapshot: Snapshot, requests: list[str]) -> dict[str, list[Scope]]:
    """Of the routes that fit, those that spell out the most of the path."""
    routes = [entry for entry in snapshot.entries() if entry.kind == "route"] if requests else []
    found = {}
    for request in requests:
        fitting = [route for route in routes if route.handler and serves(route.name, request)]
        spelled = [
            len({*route.name.split("/")[1:]} & {*request.split("/")[1:]} - {"", "…"})
            for route in fitting
        ]
        best = max([1, *spelled])
        ids = [route.handler or "" for route, n in zip(fitting, spelled, strict=True) if n == best]
        found[request] = snapshot.find(Selection(ids=ids, is_test=False))
    return found


def _edges(snapshot: Snapshot, targets: Mapping[str, list[Scope]], rule: str) -> Iterator[Edge]:
    uses = snapshot.external_uses([name for name, scopes in targets.items() if scopes])
    users = {s.id: s for s in snapshot.find(Selection(ids={use.source for use in uses}))}
    for use in uses:
        family = family_of(users[use.source].language)
        scopes = [s for s in targets[use.name] if rule or family_of(s.language) == family]
        for scope in scopes:
            certainty: Certainty = "resolved" if len(scopes) == 1 else "candidate"
            yield Edge(use.kind, use.source, scope.id, use.line, certainty, rule)
