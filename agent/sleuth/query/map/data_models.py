"""The types that hold an application's data: those that an ORM stores, or else its records."""

import re
from collections import Counter
from collections.abc import Collection

from sleuth.graph import Scope, split_lines
from sleuth.query.map.model import Place, place_of
from sleuth.store.protocol import Selection, Snapshot

MAX_MODELS = 12

_CANDIDATES = 300
_TYPES = ("class", "interface", "type")
_ORMS = {
    "Django model": r"django\.(?:contrib\.gis\.)?db\.models\.Model|django.*\.Abstract(?:Base)?User",
    "SQLAlchemy model": r"(?:flask_)?sqlalchemy\..*(?:Model|DeclarativeBase|declarative_base)",
    "SQLModel class": r"sqlmodel\.SQLModel",
    "Active Record model": r"ActiveRecord\.Base",
    "Eloquent model": r"Illuminate\..*(?:Eloquent\.Model|Auth\.User)",
    "JPA entity": r"(?:javax|jakarta)\.persistence\.Entity",
    "TypeORM entity": r"typeorm\.Entity",
    "GORM model": r".*/gorm\.Model",
    "Mongoose model": r"mongoose\.model",
}
"""The outside name that makes a type a stored one, by inheritance, a decorator or a call."""
_ANY_ORM = re.compile("|".join(f"({pattern})" for pattern in _ORMS.values()))
_RECORD_BASE = re.compile(r"\b(?:BaseModel|Struct|TypedDict|NamedTuple)\b")
_RECORD_DECORATOR = re.compile(r"\b(?:dataclass|Serialize|Deserialize|Serializable|Data)\b")
_TAGGED_FIELD = re.compile(r'`(?:json|db|gorm|bson):"')
_MODEL_PATH = re.compile(r"(?:^|/|\.)(?:(?:models?|entit(?:y|ies))[/.]|(?:schemas?|domain)/)", re.I)


def data_models(
    snapshot: Snapshot, files: Collection[str], users: Counter[str]
) -> tuple[list[Place], int]:
    """The most used, and how many were found. `users` counts the files that use each scope."""
    found = _stored(snapshot, files) or _records(snapshot, files, users)
    ranked = sorted(found.items(), key=lambda item: (-users[item[0].id], item[0].id))
    places = [place_of(scope, note, users[scope.id]) for scope, note in ranked[:MAX_MODELS]]
    return places, len(found)


def _stored(snapshot: Snapshot, files: Collection[str]) -> dict[Scope, str]:
    labels = list(_ORMS)
    matches = filter(None, map(_ANY_ORM.fullmatch, snapshot.external_names()))
    orms = {match[0]: labels[(match.lastindex or 1) - 1] for match in matches}
    uses = [use for use in snapshot.external_uses(orms) if use.kind != "imports"]
    scopes = {s.id: s for s in snapshot.find(Selection(ids={use.source for use in uses}))}
    found = {
        scope: orms[use.name]
        for use in uses
        if (scope := scopes[use.source]).kind in _TYPES or use.kind == "calls"
        if scope.kind not in ("function", "method", "module") and not scope.is_test
        if use.kind != "references" or use.name.endswith((".Entity", "gorm.Model"))
    }
    level = {scope.id: note for scope, note in found.items()}
    while level:
        heirs = snapshot.edges(level, "in", ["inherits"])
        fresh = {s: level[edge.target] for edge, s in heirs if s not in found and not s.is_test}
        found |= fresh
        level = {scope.id: note for scope, note in fresh.items()}
    return {scope: note for scope, note in found.items() if scope.file in files}


def _records(snapshot: Snapshot, files: Collection[str], users: Counter[str]) -> dict[Scope, str]:
    ids = [id for id, _ in users.most_common(_CANDIDATES)]
    types = [s for s in snapshot.find(Selection(ids=ids, kinds=_TYPES)) if s.file in files]
    go = snapshot.texts({scope.file for scope in types if scope.language == "go"})
    return {scope: note for scope in types if (note := _why_a_record(scope, go.get(scope.file)))}


def _why_a_record(scope: Scope, go_file: str | None) -> str:
    if match := _RECORD_BASE.search(" ".join(scope.base_names)):
        return match[0]
    if match := _RECORD_DECORATOR.search(" ".join(scope.decorators)):
        return match[0]
    if go_file:
        text = "\n".join(split_lines(go_file)[scope.start_line - 1 : scope.end_line])
        is_configuration = "mapstructure:" in text
        if _TAGGED_FIELD.search(text) and not is_configuration:
            return "struct with tagged fields"
    return "guessed from its path" if _MODEL_PATH.search(scope.file) else ""
