"""Rows as the `rag` client receives them. Each gets a handle by which it can be shown."""

from typing import Any

from sleuth.graph import Import, Scope
from sleuth.query.bounds import QueryError
from sleuth.query.overview import map_fields
from sleuth.query.rows import (
    Change,
    EntryPoint,
    Excerpt,
    Found,
    Hit,
    Mention,
    Overview,
    Receipt,
    Row,
    Via,
    scope_fields,
)
from sleuth.query.trees import Head

MAX_HANDLES = 500_000


class Handles:
    """Every row handed out during one question."""

    def __init__(self) -> None:
        self._rows: list[tuple[Row, Receipt]] = []

    def resolve(self, ref: int) -> tuple[Row, Receipt]:
        if not 0 <= ref < len(self._rows):
            raise QueryError("That is not a result of any query.")
        return self._rows[ref]

    def encode(self, row: Row, receipt: Receipt) -> dict[str, Any] | str:
        if isinstance(row, str):
            return row
        if len(self._rows) >= MAX_HANDLES:
            raise QueryError(f"This question has had {MAX_HANDLES:,} rows, which is the limit.")
        self._rows.append((row, receipt))
        return {"ref": len(self._rows) - 1, **self._fields(row, receipt)}

    def _fields(
        self,
        row: Found | Change | Hit | Excerpt | Import | Overview | EntryPoint | Head,
        receipt: Receipt,
    ) -> dict[str, Any]:
        def nested(scope: Scope) -> object:
            return self.encode(Found(scope), receipt)

        match row:
            case Found():
                via = (
                    {**_via(row.vias[0]), "scope": nested(row.vias[0].scope)} if row.vias else None
                )
                fields = scope_fields(row.scope, row.score)
                return {"type": "scope", **fields, "via": via, "is_hop": row.is_hop}
            case Change(commit=commit):
                fields = _pick(commit, "sha date author message")
                return {"type": "commit", **fields, "files": list(commit.files)}
            case Hit():
                names = "file line text" + (" name setting" if isinstance(row, Mention) else "")
                return {"type": "hit", **_pick(row, names), "scope": nested(row.scope)}
            case EntryPoint(entry=entry, handler=handler):
                fields = _pick(entry, "kind name file line rule") | {"guards": [*entry.guards]}
                return {"type": "entry", **fields, "handler": handler and nested(handler)}
            case Head():
                return {"type": "head", **_pick(row, "sha branch describe dirty")}
            case Excerpt():
                return {"type": "excerpt", **_pick(row, "file start_line end_line text")}
            case Import():
                return {"type": "import", **_pick(row, "module file line origin")}
            case Overview():
                return {
                    "type": "overview",
                    **_pick(row, "languages folders"),
                    "entry_points": [nested(scope) for scope in row.entry_points],
                    "central": [nested(scope) for scope in row.central],
                    **map_fields(row),
                }


def _via(via: Via) -> dict[str, Any]:
    return {
        **_pick(via, "file kind certainty depth rule"),
        "line": via.lines[0],
        "lines": [*via.lines],
    }


def _pick(row: object, names: str) -> dict[str, Any]:
    return {name: getattr(row, name) for name in names.split()}
