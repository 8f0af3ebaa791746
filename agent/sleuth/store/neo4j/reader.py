"""Runs the statements that read one generation."""

from collections.abc import Collection, Iterable
from typing import Any

from sleuth.store.errors import StoreError
from sleuth.store.neo4j.catalog import State
from sleuth.store.neo4j.connection import Connection
from sleuth.store.neo4j.parts import Part
from sleuth.store.neo4j.schema import keys, valid


def scopes_by(field: str, parameter: str, scope: str = "s") -> str:
    """The hint keeps the planner from a scan, which statistics of an emptier database suggest."""
    return (
        f"UNWIND ${parameter} AS wanted MATCH ({scope}:SleuthScope {{{field}: wanted}}) "
        f"USING INDEX {scope}:SleuthScope({field})"
    )


def defined(scope: str = "s", definition: str = "d") -> str:
    return f"MATCH ({scope})-[:DEFINED_AS]->({definition}) WHERE {valid(definition)}"


ALL_SCOPES = "MATCH (s:SleuthScope) USING INDEX s:SleuthScope(key) WHERE s.key STARTS WITH $uid"


class Reader:
    def __init__(self, connection: Connection, uid: str, state: State) -> None:
        self.connection = connection
        self.uid = uid
        self.state = state

    def keys(self, texts: Iterable[str]) -> list[str]:
        return keys(self.uid, texts)

    def collect(self, clauses: str, value: str, **parameters: object) -> list[Any]:
        """`value` for each row of `clauses`.

        Whether the generation is still kept is asked after the reading, so that no clearing can
        slip in between.
        """
        rows = self.connection.run(
            f"""CALL () {{ {clauses} RETURN collect({value}) AS found }}
            MATCH (r:SleuthRepository {{uid: $uid}}) WHERE r.oldest <= $generation RETURN found""",
            uid=self.uid,
            generation=self.state.generation,
            **parameters,
        )
        if not rows:
            raise StoreError("The index that this was reading has been cleared. Try again.")
        found: list[Any] = rows[0][0]
        return found

    def parts(
        self, kind: Any, paths: Collection[str] | None, value: str, **parameters: object
    ) -> list[Any]:
        if paths is not None and not paths:
            return []
        which = "STARTS WITH $uid AND p.kind = $kind" if paths is None else "IN $keys"
        return self.collect(
            f"""MATCH (p:SleuthPart) USING INDEX p:SleuthPart(key)
            WHERE p.key {which} AND {valid("p")}""",
            value,
            kind=kind,
            keys=self.keys(str(Part(kind, path)) for path in paths or ()),
            **parameters,
        )
