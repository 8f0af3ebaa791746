"""Several trees read as one snapshot, in which each path and id starts with its tree's label."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from msgspec import Struct, structs

from sleuth.graph import Edge, EdgeKind, Entry, ExternalUse, File, Import, Scope, Site, Skip
from sleuth.store.dispatch import SampledEdge
from sleuth.store.protocol import Direction, FileUse, Selection, Snapshot, Summary

Record = TypeVar("Record", bound=Struct)

_PLACES = {
    Scope: ("id", "file", "parent_id"),
    Edge: ("source", "target", "passed_by"),
    SampledEdge: ("source", "target", "passed_by"),
    Site: ("source",),
    ExternalUse: ("source",),
    Entry: ("file", "handler"),
    FileUse: ("file", "target", "target_file"),
    Import: ("file",),
    File: ("path",),
    Skip: ("file",),
}
"""The fields of each record that hold a path or an id."""


def labelled(label: str, place: str) -> str:
    """The question's own tree has the empty label."""
    return f"{label}:{place}" if label else place


def split_label(place: str, labels: Collection[str]) -> tuple[str, str]:
    label, colon, rest = place.partition(":")
    is_label = colon and label in labels and not rest.startswith(":")  # `file::name` is an id
    return (label, rest) if is_label else ("", place)


def with_label(label: str, record: Record) -> Record:
    if not label:
        return record
    values = {name: getattr(record, name) for name in _PLACES[type(record)]}
    return structs.replace(record, **{k: labelled(label, v) for k, v in values.items() if v})


def without_label(label: str, scope: Scope) -> Scope:
    values = {name: getattr(scope, name) for name in _PLACES[Scope]}
    prefix = labelled(label, "")
    return structs.replace(scope, **{k: v.removeprefix(prefix) for k, v in values.items() if v})


class CombinedSnapshot:
    def __init__(self, members: Mapping[str, Snapshot], joins: Sequence[Edge] = ()) -> None:
        """`joins` are the edges from one member to another, with labelled ids."""
        self._members = members
        self._joins = joins

    def summary(self) -> Summary:
        parts = [member.summary() for member in self._members.values()]
        return Summary(
            generation="+".join(part.generation for part in parts),
            files=sum(part.files for part in parts),
            scopes=sum(part.scopes for part in parts),
            edges=sum(part.edges for part in parts) + len(self._joins),
        )

    def files(self) -> list[File]:
        return _merged((label, member.files()) for label, member in self._members.items())

    def skipped(self) -> list[Skip]:
        return _merged((label, member.skipped()) for label, member in self._members.items())

    def texts(self, paths: Collection[str]) -> dict[str, str]:
        return {
            labelled(label, path): text
            for label, member, own in self._routed(paths)
            for path, text in member.texts(own).items()
        }

    def files_containing(self, literal: str) -> list[str]:
        return [
            labelled(label, path)
            for label, member in self._members.items()
            for path in member.files_containing(literal)
        ]

    def find(self, selection: Selection) -> list[Scope]:
        return _merged((label, member.find(own)) for label, member, own in self.shares(selection))

    def match(
        self, terms: Sequence[str], selection: Selection, limit: int
    ) -> list[tuple[Scope, float]]:
        return _highest(
            ((label, m.match(terms, own, limit)) for label, m, own in self.shares(selection)), limit
        )

    def gists(self, selection: Selection) -> dict[str, str]:
        return {
            labelled(label, id): gist
            for label, member, own in self.shares(selection)
            for id, gist in member.gists(own).items()
        }

    def edges(
        self, ids: Collection[str], direction: Direction, kinds: Collection[EdgeKind]
    ) -> list[tuple[Edge, Scope]]:
        links = [
            (with_label(label, edge), with_label(label, far))
            for label, member, own in self._routed(ids)
            for edge, far in member.edges(own, direction, kinds)
        ]
        wanted = set(ids)
        joins = [
            (edge, edge.source if direction == "in" else edge.target)
            for edge in self._joins
            if edge.kind in kinds and (edge.target if direction == "in" else edge.source) in wanted
        ]
        ends = {scope.id: scope for scope in self.find(Selection(ids={id for _, id in joins}))}
        return links + [(edge, ends[id]) for edge, id in joins if id in ends]

    def sites_named(self, names: Collection[str]) -> list[Site]:
        return _merged((label, m.sites_named(names)) for label, m in self._members.items())

    def sites_in(self, ids: Collection[str]) -> list[Site]:
        return _merged((label, m.sites_in(own)) for label, m, own in self._routed(ids))

    def external_names(self) -> list[str]:
        return sorted({name for m in self._members.values() for name in m.external_names()})

    def external_uses(self, names: Collection[str]) -> list[ExternalUse]:
        return _merged((label, m.external_uses(names)) for label, m in self._members.items())

    def external_uses_in(self, ids: Collection[str]) -> list[ExternalUse]:
        return _merged((label, m.external_uses_in(own)) for label, m, own in self._routed(ids))

    def entries(self) -> list[Entry]:
        return _merged((label, member.entries()) for label, member in self._members.items())

    def in_degrees(self, ids: Collection[str]) -> dict[str, int]:
        return {
            labelled(label, id): degree
            for label, member, own in self._routed(ids)
            for id, degree in member.in_degrees(own).items()
        }

    def most_used(self, limit: int) -> list[tuple[Scope, int]]:
        return _highest(((label, m.most_used(limit)) for label, m in self._members.items()), limit)

    def uses_from(self, paths: Collection[str]) -> list[FileUse]:
        """Each member's own: the joins are left out."""
        return _merged((label, m.uses_from(own)) for label, m, own in self._routed(paths))

    def imports(self, paths: Collection[str] | None) -> list[Import]:
        if paths is None:
            return _merged((label, m.imports(None)) for label, m in self._members.items())
        return _merged((label, m.imports(own)) for label, m, own in self._routed(paths))

    def all_edges(self, *, as_stored: bool = False) -> Iterator[Edge]:
        for label, member in self._members.items():
            yield from (with_label(label, edge) for edge in member.all_edges(as_stored=as_stored))
        yield from self._joins

    def shares(self, selection: Selection) -> Iterator[tuple[str, Snapshot, Selection]]:
        """Each member that has a part in the selection, with that part in its own terms."""
        fields = {name: getattr(selection, name) for name in ("ids", "files", "parent_ids")}
        routed = {
            name: self._by_label(given) for name, given in fields.items() if given is not None
        }
        for label, member in self._members.items():
            own = {name: places[label] for name, places in routed.items()}
            if all(own.values()):
                yield label, member, replace(selection, **own)  # type: ignore[arg-type]

    def _routed(self, places: Collection[str]) -> Iterator[tuple[str, Snapshot, list[str]]]:
        for label, own in self._by_label(places).items():
            if label in self._members:
                yield label, self._members[label], own

    def _by_label(self, places: Collection[str]) -> defaultdict[str, list[str]]:
        grouped = defaultdict(list)
        for place in places:
            label, rest = split_label(place, self._members)
            grouped[label].append(rest)
        return grouped


def _merged(parts: Iterable[tuple[str, list[Record]]]) -> list[Record]:
    return [with_label(label, record) for label, records in parts for record in records]


Score = TypeVar("Score", int, float)


def _highest(
    parts: Iterable[tuple[str, list[tuple[Scope, Score]]]], limit: int
) -> list[tuple[Scope, Score]]:
    scored = [(with_label(label, scope), n) for label, rows in parts for scope, n in rows]
    return sorted(scored, key=lambda row: -row[1])[:limit]
