"""`named`: from a name as people write it to the scopes that it means."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from unicodedata import normalize

from sleuth.errors import did_you_mean
from sleuth.graph import Scope
from sleuth.query.bounds import Deadline
from sleuth.query.plans import MAX_DEPTH
from sleuth.query.rows import local_name
from sleuth.query.traversal import CLASS_KINDS, RELATIONS, Walk
from sleuth.store.protocol import EVERYTHING, Selection, Snapshot
from sleuth.words import query_terms

_SEPARATOR = re.compile(r"\.|::|->|\\|(?<=\w)#")
_KIND_ORDER = {"variable": 1, "module": 2, "section": 3}


def find_named(snapshot: Snapshot, name: str, clock: Deadline) -> tuple[list[Scope], str]:
    """Every match, implementations first; and a note if the match is loose or there is none."""
    # An accented letter may be one character or two, in the question and in the code.
    spellings = dict.fromkeys([name, normalize("NFC", name), normalize("NFD", name)])
    results = [_find_spelled(snapshot, spelling, clock) for spelling in spellings]
    if exact := [scope for scopes, note in results if not note for scope in scopes]:
        return _ordered(exact), ""
    return next((result for result in results if result[0]), results[0])


def _find_spelled(snapshot: Snapshot, name: str, clock: Deadline) -> tuple[list[Scope], str]:
    name = name.strip().removesuffix("()")
    parts = [part for part in _SEPARATOR.split(name) if part] or [name]
    namesakes = snapshot.find(Selection(names={name, parts[-1]}))
    ending = f".{'.'.join(parts)}"
    if len(parts) > 1:  # the title of a test may be the very name of what it tests
        namesakes = [s for s in namesakes if not (s.is_test and s.name == name)] or namesakes
    exact = [s for s in namesakes if s.name == name or f".{s.qualified_name}".endswith(ending)]
    if exact := exact or snapshot.find(Selection(ids=[name])):
        return _ordered(exact), ""
    if exported := _exported(snapshot, parts, namesakes):
        return exported, f"{name} is {', '.join(s.qualified_name for s in exported[:3])}."
    if inherited := _inherited(snapshot, parts, namesakes, clock):
        return inherited, f"{name} is inherited: it is {local_name(inherited[0])}."
    if loose := [s for s in namesakes if _in_order(parts, s.qualified_name)]:
        loose = _ordered(loose)
        matched = ", ".join(scope.qualified_name for scope in loose[:5])
        return loose, f"Nothing is named exactly {name!r}; this matched {matched}."
    return [], f"Nothing is named {name!r}." + _hint(snapshot, parts[-1], namesakes)


def _ordered(scopes: list[Scope]) -> list[Scope]:
    return sorted(scopes, key=lambda s: (s.is_stub, _KIND_ORDER.get(s.kind, 0), s.is_test))


def _in_order(parts: Sequence[str], qualified_name: str) -> bool:
    """`flask.send_file` is the public name of `flask.helpers.send_file`."""
    remaining = iter(qualified_name.lower().split("."))
    return all(part.lower() in remaining for part in parts)


def _exported(snapshot: Snapshot, parts: Sequence[str], namesakes: list[Scope]) -> list[Scope]:
    """What a module of that name imports under this one, as `flask.send_file`."""
    if len(parts) < 2 or not namesakes:
        return []
    modules = snapshot.find(Selection(names=[parts[-2]], kinds=["module"]))
    ids = [module.id for module in modules if module.name == parts[-2]]
    imported = {scope.id for _, scope in snapshot.edges(ids, "out", ["imports"])}
    return _ordered([s for s in namesakes if s.id in imported and s.name == parts[-1]])


def _inherited(
    snapshot: Snapshot, parts: Sequence[str], namesakes: list[Scope], clock: Deadline
) -> list[Scope]:
    if len(parts) < 2 or not namesakes:
        return []
    owners = snapshot.find(Selection(names=[parts[-2]], kinds=CLASS_KINDS))
    owners = [owner for owner in owners if owner.name == parts[-2]]
    for level in Walk(snapshot, RELATIONS["bases"], clock).levels(owners, MAX_DEPTH):
        bases = [found.scope for found in level]
        inside = {f.scope.id for f in Walk(snapshot, RELATIONS["children"], clock).reach(bases, 1)}
        if members := [s for s in namesakes if s.id in inside and s.name == parts[-1]]:
            return _ordered(members)
    return []


def similar_names(snapshot: Snapshot, name: str) -> list[str]:
    """What someone may have meant by a name that nothing has."""
    last = _SEPARATOR.split(name)[-1] or name
    if namesakes := snapshot.find(Selection(names=[last])):
        return list(dict.fromkeys(map(local_name, _ordered(namesakes))))[:3]
    similar = snapshot.match(query_terms(last), EVERYTHING, 50)
    return get_close_matches(last, {scope.name for scope, _ in similar}, n=1, cutoff=0.7)


def _hint(snapshot: Snapshot, name: str, namesakes: list[Scope]) -> str:
    if namesakes:
        others = dict.fromkeys(local_name(scope) for scope in _ordered(namesakes))
        return f" There is {', '.join(list(others)[:5])}."
    similar = snapshot.match(query_terms(name), EVERYTHING, 50)
    return did_you_mean(name, {scope.name for scope, _ in similar})
