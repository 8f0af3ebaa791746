"""The opening query's results for a person: a few ranked places, each with its telling lines."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from pydantic import BaseModel, Field

from sleuth.graph import Certainty, Scope
from sleuth.query.bounds import Deadline
from sleuth.query.clipping import clip
from sleuth.query.corpus import Corpus
from sleuth.query.host import QueryHost
from sleuth.query.map.model import CodeMap
from sleuth.query.naming import find_named, similar_names
from sleuth.query.render.blocks import definition_line
from sleuth.query.render.page import Showing
from sleuth.query.rows import EntryPoint, Excerpt, Found, Hit, Overview, Receipt, Row, local_name
from sleuth.research.relations import relation_in
from sleuth.words import identifiers, query_terms, words

MAX_ITEMS = 50
MAX_LINES = 6
_MARKED_LINES = 3
_LINE_CHARS = 300
_MAX_NAMES = 8
_STEM_CHARS = 5

Role = Literal["attached", "definition", "related", "candidates", "entries", "text", "matches"]

_TITLES: dict[Role, str] = {
    "attached": "What the question points to",
    "definition": "Definition",
    "related": "",
    "candidates": "Possibly also, by the name alone",
    "entries": "Ways in",
    "text": "As text",
    "matches": "Best matches",
}
"""In the order that they are shown."""
_RELATIONS = {
    "callers": "Callers of {}",
    "consumers": "Uses of {}",
    "callees": "Called by {}",
    "dependencies": "Used by {}",
    "subclasses": "Subclasses of {}",
    "bases": "Bases of {}",
    "overridden_by": "Overrides of {}",
    "tests": "Tests that reach {}",
}
_FOR_PROGRAMS = re.compile(r"[;,] (?:\w+\(\)|\w+=True) lists them|^0 unresolved sites.*")


class Line(BaseModel):
    number: int
    text: str
    marked: bool = Field(description="It is the call, or it holds words of the question.")


class Item(BaseModel):
    id: str | None = Field(description="The scope's.")
    name: str
    kind: str
    file: str = Field(description="Empty for what is defined outside the repository.")
    line: int = Field(description="Where to open the file.")
    start_line: int
    end_line: int
    language: str
    is_test: bool
    lines: list[Line]
    more_marked: int = Field(default=0, description="Calls or hits that `lines` leaves out.")
    certainty: Certainty = "resolved"
    rule: str = Field(default="", description="The framework rule that made the edge.")


class Group(BaseModel):
    role: Role
    title: str = Field(description="In English.")
    relation: str = Field(default="", description="For `related`, its name in the query API.")
    subject: str = Field(default="", description="For `related`, the name that was asked about.")
    total: int = Field(description="It may exceed the number of items.")
    items: list[Item] = Field(description="The best first.")


class Missing(BaseModel):
    """A name in the question that nothing here defines."""

    name: str
    occurs: bool = Field(description="Whether it stands in some file all the same.")
    similar: list[str]

    def __str__(self) -> str:
        said = f"Nothing here is named {self.name}."
        if self.occurs:
            said = f"{self.name} is not defined here, though the text has it."
        return said + (f" Did you mean {' or '.join(self.similar)}?" if self.similar else "")


class Shortlist(BaseModel):
    missing: list[Missing]
    groups: list[Group]
    notes: list[str] = Field(description="Why a relation may have more than the graph shows.")
    map: CodeMap | None = Field(description="For a question about the repository as a whole.")


def shortlist(host: QueryHost, question: str) -> Shortlist:
    """Of what the opening query has shown to this host."""
    maker = _Maker(host.corpus, question)
    for showing in host.showings:
        maker.add(showing)
    return maker.result()


class _Maker:
    def __init__(self, corpus: Corpus, question: str) -> None:
        self._corpus = corpus
        self._question = question
        self._asked = relation_in(question)
        self._stems = {term[:_STEM_CHARS] for term in query_terms(question)}
        self._groups: dict[Role, Group] = {}
        self._notes: list[str] = []
        self._map: CodeMap | None = None

    def add(self, showing: Showing) -> None:
        receipt, rows = showing.receipts[0] if showing.receipts else None, showing.rows
        steps = (step for step in _RELATIONS if receipt and f".{step}(" in receipt.plan)
        if receipt and (step := next(steps, None)):
            if self._asked and receipt.plan.startswith("named("):  # not a hit's neighbours
                self._add_relation(step, self._asked.name, receipt, rows)
            return
        for row in rows[:MAX_ITEMS]:
            self._add_row(row)
        # A search has no total, since every scope matches a little.
        if receipt and rows and (role := _role(rows[0])) in ("definition", "entries", "text"):
            self._groups[role].total += max(0, receipt.total - len(rows[:MAX_ITEMS]))

    def result(self) -> Shortlist:
        groups = [self._groups[role] for role in _TITLES if role in self._groups]
        listed = {item.id for group in groups if group.role == "definition" for item in group.items}
        if matches := self._groups.get("matches"):
            matches.items = [item for item in matches.items if item.id not in listed]
            matches.total = len(matches.items)
        return Shortlist(
            missing=list(self._missing()),
            groups=[group for group in groups if group.items or group.role == "related"],
            notes=list(dict.fromkeys(self._notes)),
            map=self._map,
        )

    def _add_relation(self, step: str, name: str, receipt: Receipt, rows: Sequence[Row]) -> None:
        found = sorted((r for r in rows if isinstance(r, Found)), key=lambda f: f.scope.is_test)
        items = [self._related(each) for each in found[:MAX_ITEMS]]
        if "candidates=True" in receipt.plan:
            vias = (row.vias for row in receipt.rows if isinstance(row, Found))
            total = sum(ways[0].certainty == "candidate" for ways in vias)
            self._groups["candidates"] = _group("candidates", total, items)
            return
        self._groups["related"] = Group(
            role="related",
            title=_RELATIONS[step].format(name),
            relation=step,
            subject=name,
            total=receipt.total,
            items=items,
        )
        notes = (_FOR_PROGRAMS.sub("", note) for note in receipt.all_notes())
        self._notes += filter(None, notes)

    def _add_row(self, row: Row) -> None:
        match row:
            case Overview():
                self._map = row.maps[""]
                return
            case Found(scope=scope):
                item = self._scope(scope)
            case Hit():
                item = self._item(row.scope, row.line, marked=[row.line])
            case EntryPoint(entry=entry):
                owner = self._corpus.owner(entry.file, entry.line)
                item = self._item(owner, entry.line, marked=[entry.line])
                item.name, item.kind = entry.name, entry.kind
            case Excerpt() if self._map is None:  # with a map, it is the README
                owner = self._corpus.owner(row.file, row.start_line)
                span = range(row.start_line, row.end_line + 1)
                item = self._item(owner, row.start_line, self._telling(row.file, span), span)
            case _:
                return
        role = _role(row)
        group = self._groups.setdefault(role, _group(role, 0, []))
        if item not in group.items:
            group.items.append(item)
            group.total += 1

    def _scope(self, scope: Scope) -> Item:
        if not scope.file:
            return self._item(scope, 0)
        line = definition_line(scope, self._corpus.lines(scope.file))
        body = range(line, scope.end_line + 1)
        is_subject = self._asked and self._asked.name.endswith(scope.name)
        marked = [] if is_subject else self._telling(scope.file, body)
        return self._item(scope, line, marked, body if len(marked) < 2 else body[:1])

    def _related(self, found: Found) -> Item:
        if not found.vias:
            return self._scope(found.scope)
        via, scope = found.vias[0], found.scope
        lines = sorted({n for way in found.vias if way.file == via.file for n in way.lines if n})
        if via.inbound and lines:
            item = self._item(scope, lines[0], lines)
        elif via.kind in ("calls", "references") and lines:  # the call is in what was asked about
            item = self._item(via.scope, lines[0], lines)
            item.id, item.name, item.kind = scope.id, local_name(scope), scope.kind
        else:
            item = self._scope(scope)
        item.certainty, item.rule = via.certainty, via.rule
        return item

    def _item(
        self, scope: Scope, line: int, marked: Sequence[int] = (), context: Iterable[int] = ()
    ) -> Item:
        texts = self._corpus.lines(scope.file) if scope.file else []
        wanted = dict.fromkeys([*marked, *context])
        numbers = [n for n in wanted if n <= len(texts) and texts[n - 1].strip()][:MAX_LINES]
        return Item(
            id=scope.id,
            name=local_name(scope),
            kind=scope.kind,
            file=scope.file,
            line=line,
            start_line=scope.start_line,
            end_line=scope.end_line,
            language=scope.language,
            is_test=scope.is_test,
            lines=[
                Line(number=n, text=clip(texts[n - 1].rstrip(), _LINE_CHARS), marked=n in marked)
                for n in sorted(numbers)
            ],
            more_marked=max(0, len(marked) - MAX_LINES),
        )

    def _telling(self, file: str, span: range) -> list[int]:
        """The lines that hold the most of the question's words. One of several says too little."""
        texts = self._corpus.lines(file)[span.start - 1 : span.stop - 1]
        held = [len(self._stems & {word[:_STEM_CHARS] for word in words(t)}) for t in texts]
        best = max([min(2, len(self._stems)) or 1, *held])
        return [span[at] for at, count in enumerate(held) if count == best][:_MARKED_LINES]

    def _missing(self) -> Iterator[Missing]:
        corpus, subject = self._corpus, self._asked.name if self._asked else None
        names = dict.fromkeys(filter(None, [subject, *identifiers(self._question)]))
        attached = corpus.texts([p for p in corpus.files if p.startswith("attachment:")]).values()
        for name in list(names)[:_MAX_NAMES]:
            if corpus.paths_ending(name) or find_named(corpus.snapshot, name, Deadline())[0]:
                continue
            occurs = any(name in text for text in attached) or bool(
                corpus.snapshot.files_containing(name)
            )
            if name == subject or not occurs:
                similar = [] if occurs else similar_names(corpus.snapshot, name)
                yield Missing(name=name, occurs=occurs, similar=similar)


def _group(role: Role, total: int, items: list[Item]) -> Group:
    return Group(role=role, title=_TITLES[role], total=total, items=items)


def _role(row: Row) -> Role:
    match row:
        case Found():
            return "definition" if row.strength is None else "matches"
        case Hit():
            return "text"
        case EntryPoint():
            return "entries"
    return "attached"
