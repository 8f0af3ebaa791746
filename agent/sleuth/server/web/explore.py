"""What the page shows of a folder, a file or a scope. All of it comes from the index."""

from collections import Counter
from typing import Literal

from pydantic import BaseModel, Field

from sleuth.errors import NotFound
from sleuth.graph import Certainty, EntryKind, Scope
from sleuth.query.bounds import Deadline, QueryError
from sleuth.query.corpus import Corpus
from sleuth.query.rows import Found, Notes
from sleuth.query.tested import tests_reaching
from sleuth.query.traversal import RELATIONS, Relation, Walk
from sleuth.server.web.calls import NamedScope, named
from sleuth.store.protocol import Selection, Snapshot

MAX_CHILDREN = 2_000
MAX_RELATED = 200
_SECONDS = 20
_LINE_CHARS = 300

GroupName = Literal[
    "callers",
    "possible_callers",
    "callees",
    "users",
    "bases",
    "subclasses",
    "overrides",
    "overridden_by",
    "members",
    "tests",
]
_USERS = Relation(("references", "imports"), inbound=True)


class Child(BaseModel):
    path: str
    files: int | None = Field(description="How many a folder holds. Null for a file.")
    lines: int


class Listing(BaseModel):
    path: str
    is_file: bool
    children: list[Child] = Field(
        default=[], description="Of a folder: its folders, then its files."
    )
    outline: list[NamedScope] = Field(
        default=[], description="Of a file: what it defines, in order."
    )
    total: int = Field(description=f"Only the first {MAX_CHILDREN:,} are listed.")


class Use(BaseModel):
    file: str
    lines: list[int]
    text: str = Field(description="The first of those lines.")
    language: str


class Related(BaseModel):
    scope: NamedScope
    certainty: Certainty
    rule: str = Field(description="The framework rule that made the edge.")
    depth: int = Field(description="How many edges away it is. Only a test can be further than 1.")
    use: Use | None


class Group(BaseModel):
    name: GroupName
    items: list[Related]
    total: int = Field(description=f"Only the first {MAX_RELATED} are listed.")
    total_is_exact: bool


class Handled(BaseModel):
    kind: EntryKind
    name: str
    file: str
    line: int


class Symbol(BaseModel):
    scope: NamedScope
    parent: NamedScope | None = Field(description="What holds it, unless that is its file.")
    entries: list[Handled] = Field(description="The ways in that run it.")
    groups: list[Group]


def listing(snapshot: Snapshot, path: str) -> Listing:
    """`.` is the root."""
    corpus, path = Corpus(snapshot), path.rstrip("/")
    if path in corpus.files:
        # A class's own view lists its fields.
        outline = [
            scope
            for scope in corpus.scopes_in(path)
            if scope.kind != "module" and (scope.kind != "variable" or scope.parent_id == path)
        ]
        shown = [named(scope) for scope in outline[:MAX_CHILDREN]]
        return Listing(path=path, is_file=True, outline=shown, total=len(outline))
    prefix = "" if path == "." else f"{path}/"
    files, lines = Counter[str](), Counter[str]()
    for file in corpus.files.values():
        if file.path.startswith(prefix):
            name, slash, _ = file.path.removeprefix(prefix).partition("/")
            files[prefix + name] += bool(slash)
            lines[prefix + name] += file.lines
    if prefix and not files:
        raise NotFound("path", corpus.explain_absent(path))
    ordered = sorted(files, key=lambda each: (not files[each], each.casefold()))[:MAX_CHILDREN]
    children = [Child(path=each, files=files[each] or None, lines=lines[each]) for each in ordered]
    return Listing(path=path, is_file=False, children=children, total=len(files))


def symbol(snapshot: Snapshot, id: str) -> Symbol:
    scope = next(iter(snapshot.find(Selection(ids=[id]))), None)
    if scope is None:
        raise NotFound("id", f"The index has no {id[:200]!r}. It may have been renamed or moved.")
    corpus, clock = Corpus(snapshot), Deadline(_SECONDS)

    def reach(relation: Relation, *, candidates: bool = False) -> list[Found]:
        return Walk(snapshot, relation, clock, candidates=candidates).reach([scope], 1)

    callers, notes = reach(RELATIONS["callers"], candidates=True), Notes()
    calling = {f.scope.id for f in callers if f.vias[0].certainty != "candidate"}
    members = sorted(reach(RELATIONS["children"]), key=lambda f: (f.scope.file, f.scope.start_line))
    is_function = scope.kind in ("function", "method")
    found: dict[GroupName, list[Found]] = {
        "members": [f for f in members if not (is_function and f.scope.kind == "variable")],
        "callers": [f for f in callers if f.scope.id in calling],
        "possible_callers": [f for f in callers if f.scope.id not in calling],
        # Special methods are called with no word of them in the line, so they tell a reader least.
        "callees": sorted(reach(RELATIONS["callees"]), key=lambda f: f.scope.name.startswith("__")),
        "bases": reach(RELATIONS["bases"]),
        "subclasses": reach(RELATIONS["subclasses"]),
        "overrides": reach(RELATIONS["overrides"]),
        "overridden_by": reach(RELATIONS["overridden_by"]),
        "tests": _tests(snapshot, scope, clock, notes),
        "users": [f for f in reach(_USERS) if f.scope.id not in calling],
    }
    groups = [
        Group(
            name=name,
            items=_related(corpus, items[:MAX_RELATED], name),
            total=len(items),
            total_is_exact=name != "tests" or notes.total_is_exact,
        )
        for name, items in found.items()
    ]
    entries = [entry for entry in snapshot.entries() if entry.handler == id]
    parents = [each.scope for each in reach(RELATIONS["parent"])]
    return Symbol(
        scope=named(scope),
        parent=next((named(each) for each in parents if each.kind != "module"), None),
        entries=[Handled.model_validate(entry, from_attributes=True) for entry in entries],
        groups=groups,
    )


def _tests(snapshot: Snapshot, scope: Scope, clock: Deadline, notes: Notes) -> list[Found]:
    try:
        return tests_reaching(snapshot, [scope], clock, notes)
    except QueryError:  # it ran out of time, which must not cost the rest of the view
        notes.cut()
        return []


def _related(corpus: Corpus, found: list[Found], group: GroupName) -> list[Related]:
    has_lines = group in ("callers", "possible_callers", "callees", "users")
    corpus.load_lines(each.vias[0].file for each in found if has_lines)

    def use(each: Found) -> Use:
        via = each.vias[0]
        text = corpus.text(via.file, via.lines[0], via.lines[0]).strip()
        text = text if len(text) <= _LINE_CHARS else f"{text[:_LINE_CHARS]}…"
        lines = sorted({line for other in each.vias for line in other.lines} - {via.lines[0]})
        language = corpus.files[via.file].language
        return Use(file=via.file, lines=[via.lines[0], *lines], text=text, language=language)

    return [
        Related(
            scope=named(each.scope),
            certainty=each.vias[0].certainty,
            rule=each.vias[0].rule,
            depth=each.vias[0].depth,
            use=use(each) if has_lines else None,
        )
        for each in found
    ]
