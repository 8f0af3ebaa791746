"""One model's vectors for one repository, with a vector index of their own.

A vector is keyed by the text that was embedded, so a scope that only moved finds its own again.
Vectors belong to no generation and adding one is idempotent, so it needs no lease, only the lock.
"""

from collections.abc import Collection, Mapping, Sequence
from struct import pack
from typing import Literal

from sleuth.store.neo4j.leases import LOCKED
from sleuth.store.neo4j.reader import ALL_SCOPES, Reader, defined, scopes_by
from sleuth.store.neo4j.schema import create_vector_index, key, own_label, valid

BREADTH = 5
"""The index is approximate, and finds more of the true nearest the more it is asked for."""

_VECTOR = "(d)-[:EMBEDDED_AS {model: $model}]->(v)"
_BEST = "ORDER BY score DESC, s.id LIMIT $limit"


class Neo4jVectors:
    def __init__(self, reader: Reader, model: str) -> None:
        self._reader = reader
        self._model = model
        self._label = own_label(reader.uid, f"vectors_{model}")

    def finished(self) -> Literal["now", "once", "never"]:
        marks = self._reader.collect(
            "MATCH (r:SleuthRepository {uid: $uid}) UNWIND r.embedded AS mark", "mark"
        )
        if self._mark in marks:
            return "now"
        return "once" if any(mark.startswith(f"{self._model}@") for mark in marks) else "never"

    def missing(self, limit: int) -> list[str]:
        clauses = f"{ALL_SCOPES} {defined()} AND NOT EXISTS {{ {_VECTOR} }} WITH s LIMIT $limit"
        return self._reader.collect(clauses, "s.id", model=self._model, limit=limit)

    def get(self, texts: Collection[str]) -> dict[str, bytes]:
        by_key = {self._key(text): text for text in texts}
        rows = self._reader.connection.run(
            "MATCH (v:SleuthVector) WHERE v.key IN $keys RETURN v.key, v.halves", keys=list(by_key)
        )
        return {by_key[found]: bytes(halves) for found, halves in rows}

    def put(self, gists: Mapping[str, str], fresh: Mapping[str, Sequence[float]]) -> None:
        self._write(
            f"""CALL () {{
                UNWIND $fresh AS row MERGE (v:SleuthVector {{key: row[0]}})
                SET v:$($label), v.halves = row[1]
                WITH v, row CALL db.create.setNodeVectorProperty(v, 'vector', row[2])
                FINISH
            }}
            UNWIND $rows AS row MATCH (s:SleuthScope {{key: row[0]}}) {defined()}
            MATCH (v:SleuthVector {{key: row[1]}})
            OPTIONAL MATCH (d)-[old:EMBEDDED_AS {{model: $model}}]->(other) WHERE other <> v
            DELETE old MERGE {_VECTOR}""",
            label=self._label,
            fresh=[[self._key(text), pack(f"<{len(v)}e", *v), v] for text, v in fresh.items()],
            rows=[[key(self._reader.uid, id), self._key(text)] for id, text in gists.items()],
        )

    def finish(self) -> bool:
        create_vector_index(self._reader.connection, self._label)
        self._write(
            f"""WHERE NOT EXISTS {{ {ALL_SCOPES} {defined()} AND NOT EXISTS {{ {_VECTOR} }} }}
            SET r.embedded = [$mark] +
                [mark IN coalesce(r.embedded, []) WHERE NOT mark STARTS WITH $model + '@']
            WITH r WHERE r.generation = $generation
            MATCH (v:SleuthVector) WHERE v.key STARTS WITH $prefix AND NOT (v)--() DELETE v""",
            mark=self._mark,
            prefix=self._prefix,
        )
        return not self.missing(1)

    def nearest(
        self, query: Sequence[float], among: Collection[str] | None, limit: int
    ) -> list[str]:
        given = {"query": query, "limit": limit, "model": self._model}
        if among is None:
            found = self._reader.collect(
                f"""CALL db.index.vector.queryNodes($index, $breadth, $query) YIELD node AS v, score
                MATCH (s)-[:DEFINED_AS]->{_VECTOR} WHERE {valid("d")} WITH s, score {_BEST}""",
                "s.id",
                index=self._label,
                breadth=BREADTH * limit,
                **given,
            )
            if len(found) == limit:
                return found
        # The index cannot filter before its cut, so a selection is scored exactly. So is the
        # whole, where vectors of other generations crowded this one's out.
        start = ALL_SCOPES if among is None else scopes_by("key", "ids")
        return self._reader.collect(
            f"""{start} {defined()} MATCH {_VECTOR}
            WITH s, vector.similarity.cosine(v.vector, $query) AS score {_BEST}""",
            "s.id",
            ids=self._reader.keys(among or ()),
            **given,
        )

    @property
    def _mark(self) -> str:
        return f"{self._model}@{self._reader.state.generation}"

    @property
    def _prefix(self) -> str:
        return key(self._reader.uid, self._model)

    def _key(self, text: str) -> str:
        return key(self._prefix, text)

    def _write(self, clauses: str, **parameters: object) -> None:
        reader = self._reader
        own = {"uid": reader.uid, "generation": reader.state.generation, "model": self._model}
        reader.connection.run(
            f"{LOCKED} WHERE r.oldest <= $generation WITH r {clauses}", **own, **parameters
        )
