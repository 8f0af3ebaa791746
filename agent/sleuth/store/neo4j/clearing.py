"""Deletes what no reader can see any more, and undoes an update that never became visible.

Every step may be run again, and the parts' nodes go last, so a killed clearing is finished by the
next one.
"""

from sleuth.store.neo4j.leases import WriteLease
from sleuth.store.neo4j.publishing import FILES_AT_ONCE, batches
from sleuth.store.neo4j.schema import FOREVER, LINK_TYPES, NOW, drop_own_indexes, keys

_DEAD = "(r.state IS NULL OR x.until <= r.oldest OR x.since > r.generation)"
_CLOSED_IN_VAIN = "x.until > r.generation AND x.until < $forever"
_SCOPES = """UNWIND $files AS file MATCH (s:SleuthScope {file_key: file})
    USING INDEX s:SleuthScope(file_key)"""
_PARTS = "MATCH (x:SleuthPart) WHERE x.key STARTS WITH $uid"
_DEFINITIONS = f"{_SCOPES} MATCH (s)-[own:DEFINED_AS]->(x:SleuthDefinition)"
_LINKS = f"{_SCOPES} MATCH (s)-[x:{LINK_TYPES}]->()"

_DISPOSE = """
    WITH DISTINCT x WITH x, EXISTS { (x)--() } AS is_used
    CALL (x, is_used) { WITH x WHERE is_used SET x = {} REMOVE x:$(labels(x)) SET x:SleuthRetired }
    CALL (x, is_used) { WITH x WHERE NOT is_used DELETE x }"""
"""Deleting a node would take along a relationship that someone else gave it, so it is emptied."""


def clear(lease: WriteLease) -> None:
    _give_up_old_generations(lease)
    rows = lease.connection.run(
        f"""MATCH (r:SleuthRepository {{uid: $uid}}) {_PARTS} AND ({_DEAD} OR {_CLOSED_IN_VAIN})
        RETURN DISTINCT x.path""",
        uid=lease.uid,
        forever=FOREVER,
    )
    if not rows:
        return
    groups = list(batches(keys(lease.uid, (path for (path,) in rows)), FILES_AT_ONCE))
    for files in groups:
        _clear_files(lease, files)
    for files in groups:
        lease.write(f"{_SCOPES} WHERE NOT EXISTS {{ (s)--() }} DELETE s", files=files)
    lease.write("MATCH (n:SleuthName) WHERE n.key STARTS WITH $uid AND NOT (n)--() DELETE n")
    lease.write(f"{_PARTS} AND {_DEAD} {_DISPOSE}")
    lease.write(f"{_PARTS} AND {_CLOSED_IN_VAIN} SET x.until = $forever")


def remove(lease: WriteLease) -> None:
    lease.write("SET r.state = null, r.embedded = null, r.oldest = r.generation + 1")
    clear(lease)
    lease.write("MATCH (v:SleuthVector) WHERE v.key STARTS WITH $uid AND NOT (v)--() DELETE v")
    lease.write("MATCH (p:SleuthPin {uid: $uid}) DELETE p")
    drop_own_indexes(lease.connection, lease.uid)
    lease.connection.run(f"MATCH (x:SleuthRepository {{uid: $uid}}) {_DISPOSE}", uid=lease.uid)


def _give_up_old_generations(lease: WriteLease) -> None:
    """`oldest` rises before anything goes, so a reader who finds it low has missed nothing."""
    lease.write(f"MATCH (p:SleuthPin {{uid: $uid}}) WHERE p.expires < {NOW} DELETE p")
    lease.write(
        """OPTIONAL MATCH (p:SleuthPin {uid: $uid})
        WITH r, coalesce(min(p.generation), r.generation) AS needed
        WHERE needed > r.oldest SET r.oldest = needed"""
    )


def _clear_files(lease: WriteLease, files: list[str]) -> None:
    lease.write(f"{_LINKS} WHERE x.until IS NOT NULL AND {_DEAD} DELETE x", files=files)
    lease.write(
        f"""{_DEFINITIONS} WHERE {_DEAD} OPTIONAL MATCH (x)-[vector:EMBEDDED_AS]->(:SleuthVector)
        DELETE own, vector {_DISPOSE}""",
        files=files,
    )
    for owned in (_LINKS, _DEFINITIONS):
        lease.write(f"{owned} WHERE {_CLOSED_IN_VAIN} SET x.until = $forever", files=files)
