"""Settles the names of the repositories that an operator gives."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from sleuth.errors import UsageError
from sleuth.index.identity import shared_name
from sleuth.settings import Settings
from sleuth.sources import Registered, free_name
from sleuth.workspace.workspace import Workspace

_WITH_SECRET = re.compile(r"\s*(?:(?:https?|git)://.*[@?]|ssh://[^/]*:[^/]*@)", re.IGNORECASE)


def register(source: str, settings: Settings) -> Registered:
    """Finds the folder or the stored index, or clones the URL."""
    if _WITH_SECRET.match(source):
        raise UsageError(
            "A URL is kept as plain text, so it must hold no password, token or user name. Let "
            "git find them with a credential helper, or use ssh with a key."
        )
    workspace = Workspace(source, settings)
    repository = workspace.repository
    if repository is None:
        return Registered(workspace.label, None, workspace.label)
    return Registered(repository.name, workspace.label, shared_name(repository))


def joined(held: Sequence[Registered], more: Iterable[Registered]) -> tuple[Registered, ...]:
    """Each once, and namesakes numbered."""
    found = list(held)
    for one in more:
        if any(other.label == one.label for other in found):
            continue
        name = free_name(one.name, {other.name for other in found})
        stored = one.stored
        if one.source and any(other.source and other.stored == stored for other in found):
            # Two checkouts of one origin, which would publish over each other.
            stored += f"@{hashlib.sha256(ascii(one.source).encode()).hexdigest()[:10]}"
        found.append(replace(one, name=name, stored=stored))
    return tuple(found)
