"""Names that are defined outside the repository, as scopes that have no file."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import cast

from sleuth.errors import did_you_mean
from sleuth.graph import Scope, ScopeKind
from sleuth.store.protocol import Snapshot

KIND = cast(ScopeKind, "external")
_ID_START = "<external>::"


def external_scope(name: str) -> Scope:
    return Scope(_ID_START + name, name.rpartition(".")[2], name, KIND, "", 0, 0, "")


def is_external(scope: Scope) -> bool:
    return scope.id.startswith(_ID_START)


def external_by_id(id: str) -> Scope | None:
    return external_scope(id.removeprefix(_ID_START)) if id.startswith(_ID_START) else None


def find_external(snapshot: Snapshot, name: str) -> tuple[list[Scope], str]:
    """The used names that this one means; and a note if that is not just the name itself."""
    name = name.strip().removesuffix("()").replace("::", ".").replace("\\", ".")
    known = snapshot.external_names()
    if "*" in name:
        found = [other for other in known if fnmatchcase(other, name)]
        return list(map(external_scope, found)), "" if found else _unused(name, known)
    under = [other for other in known if other.startswith((f"{name}.", f"{name}/"))]
    uses = snapshot.external_uses([name])
    if any(use.kind in ("calls", "inherits") for use in uses):
        more = f"{len(under)} of its members are used too; '{name}.*' gives those."
        return [external_scope(name)], more if under else ""
    if uses or under:
        return list(map(external_scope, ([name] if uses else []) + under)), ""
    if loose := [other for other in known if _is_written_as(other, name)]:
        note = f"No external name is exactly {name!r}; this matched {', '.join(loose[:5])}."
        return list(map(external_scope, loose)), note
    return [], _unused(name, known)


def _is_written_as(full: str, short: str) -> bool:
    """`http.Get` is `net/http.Get`, and `rest_framework.APIView` lacks only its module."""
    parts, wanted = (text.replace("/", ".").split(".") for text in (full, short))
    remaining = iter(parts)
    return parts[-1] == wanted[-1] and all(part in remaining for part in wanted)


def _unused(name: str, known: Sequence[str]) -> str:
    return (
        f"The graph has no use of {name!r}.{did_you_mean(name, known)} "
        "A use on a value of unknown type leaves none, so try grep."
    )
