"""Why a scope with few or no users in the graph may be used all the same."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePosixPath

from sleuth.graph import EdgeKind, Scope
from sleuth.index.languages import family_of, language_of
from sleuth.query.bounds import Deadline, QueryError
from sleuth.query.corpus import Corpus
from sleuth.query.external import is_external
from sleuth.query.mentions import mentions
from sleuth.query.plans import MAX_DEPTH
from sleuth.query.rows import Found, Mention, Notes, local_name
from sleuth.query.traversal import CLASS_KINDS, RELATIONS, USES, Walk
from sleuth.store.protocol import Selection

SHORT = 10
"""A result with more scopes outside tests than this is not taken for a sign of dead code."""
MAX_SCOPES = 10
_SECONDS = 5.0
_LISTED = 3

_SETTINGS = {
    "string": "strings",
    "template": "templates",
    "configuration": "configuration",
    "unparsed": "languages that are not parsed",
    "code": "code with no edge",
}
_IMPLICIT = {
    "python": r"__\w+__",
    "javascript": r"constructor|toString|toJSON|valueOf|then|\[Symbol\..*",
    "go": r"main|init|String|GoString|Error|Unwrap|(?:Unm|M)arshal\w+|ServeHTTP|Scan|Value",
    "rust": r"main|drop|deref(?:_mut)?|fmt|from|eq|index(?:_mut)?|into_iter|next|poll",
    "jvm": r"main|toString|equals|hashCode|compareTo|close|finalize|iterator|invoke|component\d+",
    "csharp": r"Main|ToString|Equals|GetHashCode|Dispose(?:Async)?|GetEnumerator|operator\b.*",
    "c": r"main|operator\b.*|~\w+|begin|end",
    "ruby": r"initialize\w*|to_\w+|inspect|each|method_missing|respond_to_missing\?|hash|eql\?"
    r"|included|extended|inherited|\W+",
    "php": r"__\w+|jsonSerialize|getIterator|offset[A-Z]\w+",
    "swift": r"main|init|deinit|subscript|hash|encode|next|makeIterator|callAsFunction|\W+",
    "scala": r"main|apply|unapply\w*|update|toString|equals|hashCode|map|flatMap|foreach|\W+",
    "dart": r"main|call|toString|toJson|noSuchMethod|\W+",
    "lua": r"__\w+",
}
"""By family, the names that the language or its standard library calls without writing them."""
_PLAIN_DECORATORS = re.compile(
    r"(?:static|class|abstract)method|(?:cached_)?property|[sg]etter|(?:lru_)?cache|wraps|final"
    r"|(?:async)?contextmanager|dataclass|overload|[Dd]eprecated|SuppressWarnings|Nullable"
    r"|inline|derive|allow|must_use|cfg\w*|doc"
)
HARMLESS_BASES = ("object", "ABC", "Generic")
_UNREAD_FOLDERS = ("left out by", "cannot be read", "submodule")


def looks_unused(reached: Sequence[Found]) -> bool:
    return sum(not found.scope.is_test for found in reached) <= SHORT


def caveats(corpus: Corpus, start: Sequence[Scope], followed: Sequence[EdgeKind]) -> list[str]:
    """Sentences for the receipt of a walk along `followed`. With none, a zero can be trusted."""
    scopes = [scope for scope in start if not is_external(scope) and scope.kind != "section"]
    if len(scopes) > MAX_SCOPES:
        return ["Uses that leave no edge were not sought for so many; mentions() lists them."]
    clock = Deadline(_SECONDS)
    try:
        named = mentions(corpus, scopes, clock, Notes())
        said = [
            *_other_uses(corpus, scopes, followed),
            *_mentioned([mention for mention in named if not mention.is_idle]),
            *_unresolved_imports(corpus, scopes, named),
            *_registered(corpus, scopes),
            *_settings(corpus, scopes),
            *(sentence for scope in scopes for sentence in _called_for_it(corpus, scope, clock)),
            *_skipped(corpus, start),
        ]
    except QueryError:
        return ["There was no time to seek uses that leave no edge; mentions() lists them."]
    return list(dict.fromkeys(said))


def _other_uses(
    corpus: Corpus, scopes: Sequence[Scope], followed: Sequence[EdgeKind]
) -> Iterator[str]:
    if set(USES) <= set(followed):
        return
    links = corpus.snapshot.edges([scope.id for scope in scopes], "in", USES)
    covered = {user.file for edge, user in links if edge.kind != "imports"}
    users = [
        user
        for edge, user in links
        if edge.kind not in followed and (edge.kind != "imports" or user.file not in covered)
    ]
    if users:
        files = _some(user.file for user in sorted(users, key=lambda user: user.is_test))
        yield f"It has other kinds of use, in {files}; consumers() lists them."


def _mentioned(found: Sequence[Mention]) -> Iterator[str]:
    files: dict[str, list[str]] = defaultdict(list)
    for mention in found:
        files[mention.setting].append(mention.file)
    if places := [f"{said} ({_some(files[key])})" for key, said in _SETTINGS.items() if files[key]]:
        yield f"Its name also stands in {'; '.join(places)}; mentions() lists them."


def _unresolved_imports(
    corpus: Corpus, scopes: Sequence[Scope], found: Sequence[Mention]
) -> Iterator[str]:
    """Those that seem to mean a file which defines the scope."""
    parts = [scope.file.rpartition(".")[0].split("/") for scope in scopes]
    stems = {p[-2] if p[-1] in ("index", "__init__", "mod") and p[1:] else p[-1] for p in parts}
    modules = [
        row.module
        for row in corpus.snapshot.imports({mention.file for mention in found})
        if row.origin == "unresolved"
        and stems & {row.module.rpartition("/")[2], *re.split(r"[./:\\]", row.module)}
    ]
    if modules:
        yield f"An import of {_some(modules)} could not be resolved, so its uses have no edges."


def _registered(corpus: Corpus, scopes: Sequence[Scope]) -> Iterator[str]:
    ids = {scope.id for scope in scopes}
    if entries := [entry for entry in corpus.snapshot.entries() if entry.handler in ids]:
        yield f"It handles {_some(f'the {e.kind} {e.name} ({e.file}:{e.line})' for e in entries)}."


def _settings(corpus: Corpus, scopes: Sequence[Scope]) -> Iterator[str]:
    for scope in scopes:
        if scope.kind != "variable" or scope.parent_id != scope.file or not scope.name.isupper():
            continue
        # The linker takes long to import, and few queries get here.
        from sleuth.index.frameworks import table_of
        from sleuth.index.linking.shapes import Settings

        path = PurePosixPath(scope.file)
        for rule in table_of(family_of(scope.language)).all(Settings):
            if rule.file not in (path.name, path.parent.name + path.suffix):
                continue
            markers = corpus.snapshot.find(Selection(names=[rule.marker], kinds=["variable"]))
            if any(PurePosixPath(marker.file).parent == path.parent for marker in markers):
                yield f"{scope.name} is in {rule.on}, where the framework or a library may read it."


def is_called_implicitly(scope: Scope) -> bool:
    pattern = _IMPLICIT.get(family_of(scope.language), "")
    return scope.kind in ("function", "method") and bool(re.fullmatch(pattern, scope.name))


def _called_for_it(corpus: Corpus, scope: Scope, clock: Deadline) -> Iterator[str]:
    """The ways in which code that is not in the repository may call it."""
    name = local_name(scope)
    if is_called_implicitly(scope):
        yield f"The language may call {name} without naming it."
    heads = [decorator.partition("(")[0] for decorator in scope.decorators]
    if marks := [f"@{h}" for h in heads if not _PLAIN_DECORATORS.fullmatch(h.rpartition(".")[2])]:
        yield f"{name} has {_some(marks)}, by which a framework may find it."
    snapshot = corpus.snapshot
    if overridden := Walk(snapshot, RELATIONS["overrides"], clock).reach([scope], 1):
        yield f"{name} overrides {_some(local_name(found.scope) for found in overridden)}."
    owners = [scope]
    if scope.kind not in CLASS_KINDS:
        owners = [f.scope for f in Walk(snapshot, RELATIONS["parent"], clock).reach([scope], 1)]
    classes = [owner for owner in owners if owner.kind in (*CLASS_KINDS, "type")]
    bases = [f.scope for f in Walk(snapshot, RELATIONS["bases"], clock).reach(classes, MAX_DEPTH)]
    outside = [b.qualified_name for b in bases if is_external(b) and b.name not in HARMLESS_BASES]
    sites = snapshot.sites_in([owner.id for owner in classes + bases])
    if outside := outside + [site.name for site in sites if site.kind == "inherits"]:
        who = name if scope.kind in CLASS_KINDS else f"The class of {name}"
        yield f"{who} extends {_some(outside)}, whose code is elsewhere and may use it."


def _skipped(corpus: Corpus, scopes: Sequence[Scope]) -> Iterator[str]:
    families = {family_of(scope.language) for scope in scopes}

    def could_use_it(path: str, reason: str) -> bool:
        if path.endswith("/"):
            return reason.startswith(_UNREAD_FOLDERS)
        language = language_of(path)
        is_copy = "bundle" in reason or "symbolic link" in reason
        return bool(language and not is_copy and families & {family_of(language), ""})

    unread = [skip for skip in corpus.snapshot.skipped() if skip.file not in corpus.files]
    if paths := [skip.file for skip in unread if could_use_it(skip.file, skip.reason)]:
        yield f"Source that could use it is not in the index: {_some(paths)}."


def _some(names: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(names))
    more = f" and {len(distinct) - _LISTED} more" if len(distinct) > _LISTED else ""
    return ", ".join(distinct[:_LISTED]) + more
