"""The query that runs before the first model call, and is the whole result when there is none."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from pydantic import JsonValue

from sleuth.query import plans
from sleuth.query.attachments import Attachment
from sleuth.query.bounds import QueryError
from sleuth.query.host import QueryHost
from sleuth.query.leads import follow_leads
from sleuth.query.render.page import Showing
from sleuth.query.rows import Found, Hit, Receipt
from sleuth.research.effort import LONG_QUESTION_CHARS
from sleuth.research.orientation import show_orientation
from sleuth.research.relations import (
    CALLERS,
    CONSUMERS,
    OVERRIDERS,
    SUBCLASSES,
    RelationQuestion,
    relation_in,
)
from sleuth.search.parts import quoted_strings
from sleuth.search.ranking import is_catalogue
from sleuth.store.protocol import Selection
from sleuth.words import identifiers

MAX_NAMES = 8
MAX_QUOTES = 4
MAX_NAMESAKES = 3
MAX_RARE_HITS = 20
MAX_TEXT_HITS = 8
ALL_TEXT_HITS = 16
"""A question that quotes many texts must still leave room for what the search finds."""
NEIGHBOURS = 4
TOP_K = 10
TOP_K_BESIDE_ATTACHMENTS = 4
ATTACHMENT_CHARS = 5_000

_UBIQUITOUS = {"None", "True", "False", "self", "this", "null", "nil", "object", "__init__"}
_NUMBER = re.compile(r"(?<= )\d+\b")
"""A number in a quoted message is a placeholder in the code."""
_HYPHENATED = re.compile(r"`\w+(?:-\w+)+`")
"""The words of `X-Real-IP` are no names. It is searched whole, as a quotation."""
_CAPITALISED = re.compile(r"(?<=[\w,] )[A-Z][A-Za-z0-9]{2,}\b(?![.:_]\w)")


@dataclass(frozen=True, slots=True)
class Focus:
    """What a conversation or an editor knows beyond the question's own words."""

    rewrites: Sequence[str] = ()
    """The question made to stand alone. They are searched in its place."""
    mode: plans.SearchMode = "hybrid"
    alpha: float | None = None
    filters: Mapping[str, JsonValue] = field(default_factory=dict)
    """As `where` takes them."""
    file: str | None = None
    selection: tuple[int, int] | None = None
    """The first and last line selected in `file`."""
    attachments: Sequence[Attachment] = ()
    folder: str = ""
    """The user's current folder, relative to the root. Relative paths count from it."""


def run_opening(
    host: QueryHost, question: str, focus: Focus | None = None, *, for_model: bool = False
) -> None:
    """Leave the results with the host, to be taken like those of a program.

    The answer to a long question cites little of the best hits, so a model gets their signatures.
    """
    is_long = len(question) >= LONG_QUESTION_CHARS
    _Opening(host, focus or Focus(), lists_hits=for_model and is_long).run(question)


def show_leads(host: QueryHost, question: str, focus: Focus) -> list[str]:
    """Show the attachments, and what they and the question point to. Give texts to search."""
    attached, folder = focus.attachments, focus.folder
    return follow_leads(host, question, attached, folder=folder, room=ATTACHMENT_CHARS)


class _Opening:
    def __init__(self, host: QueryHost, focus: Focus, *, lists_hits: bool) -> None:
        self._host = host
        self._focus = focus
        self._lists_hits = lists_hits
        self._most_hits = MAX_TEXT_HITS
        self._relations: set[tuple[str, plans.Step]] = set()
        self._where = (
            [plans.Filter(step="where", fields=dict(focus.filters))] if focus.filters else []
        )

    def run(self, question: str) -> None:
        texts = list(self._focus.rewrites) or [question]
        leads = show_leads(self._host, question, self._focus)
        if self._focus.file:
            self._show_open_file(self._focus.file)
        texts = [text for text in texts if not self._answer_from_graph(text)]
        if texts and not (self._where or self._focus.file or self._focus.attachments):
            texts = [] if show_orientation(self._host, texts[0]) else texts
        if not (texts := texts + leads):
            return
        quotes = quoted_strings(question)[:MAX_QUOTES]
        names = self._names(" ".join([question, *texts]))
        names = [name for name in names if f"/{name}" not in quotes]  # `/web` is a path
        self._most_hits = max(2, min(MAX_TEXT_HITS, ALL_TEXT_HITS // max(1, len(names + quotes))))
        named = [self._show_named(name) for name in names]
        for quote in quotes:
            self._show_text(quote)
        self._show_searches(texts)
        for found in [rows[0] for rows in named if len(rows) == 1][:2]:
            if found.scope.kind != "module":
                limit = plans.Limit(n=NEIGHBOURS)
                near = self._scopes(CONSUMERS, *self._where, limit, start=[found.scope.id])
                rows = [replace(row, score=0.01, strength=0.01) for row in _found(near)]
                self._host.show(Showing(rows, [near], source=False))

    def _answer_from_graph(self, text: str) -> bool:
        """Show the relation that the text asks for. True if that is all that it asks."""
        relation = relation_in(text)
        if not (relation and self._exists(relation.name)):
            return False
        if (relation.name, relation.step) not in self._relations:  # rewrites repeat each other
            self._relations.add((relation.name, relation.step))
            self._show_relation(relation)
        return not relation.asks_more

    def _show_open_file(self, file: str) -> None:
        try:
            path = self._host.corpus.one_path(file)
            if selection := self._focus.selection:
                read = plans.Read(file=path, start=selection[0], end=selection[1])
                receipt = self._host.look_up(read)
            else:
                receipt = self._scopes(start=[path])
        except QueryError as error:
            self._host.lookups.warnings.append(f"The open file was left out. {error}")
            return
        receipt.notes.append(f"The user has this {'selected' if selection else 'open'}.")
        self._host.show(Showing(receipt.rows, [receipt], source=bool(selection)))

    def _show_searches(self, texts: list[str]) -> None:
        def search(text: str) -> plans.Scopes:
            step = plans.Search(text=text, mode=self._focus.mode, alpha=self._focus.alpha)
            return plans.Scopes(plan=plans.Plan(steps=[*self._where, step]))

        receipts = self._host.look_up_together([search(text) for text in texts])
        best: dict[str, Found] = {}
        for found in sorted((f for r in receipts for f in _found(r)), key=lambda f: -f.score):
            best.setdefault(found.scope.id, found)
        most = TOP_K_BESIDE_ATTACHMENTS if self._focus.attachments else TOP_K
        rows = list(best.values())[: most + 2 * (len(texts) - 1)]
        self._host.show(Showing(rows, receipts, source=not self._lists_hits))

    def _show_relation(self, relation: RelationQuestion) -> None:
        name, step = plans.Named(name=relation.name), relation.step
        related = self._scopes(name, step, *self._where)
        if step is SUBCLASSES and not related.rows:  # "implementations of" a method
            overriders = self._scopes(name, OVERRIDERS, *self._where)
            related = overriders if overriders.rows else related
        self._list([replace(found, score=1.0) for found in _found(related)], related)
        if step in (CALLERS, CONSUMERS) and related.total < TOP_K:
            wider = self._scopes(name, step.model_copy(update={"candidates": True}), *self._where)
            if guesses := [f for f in _found(wider) if f.vias[0].certainty == "candidate"]:
                self._list(guesses[:TOP_K], wider)
        target = self._scopes(name)
        self._list([replace(found, score=0.9) for found in _found(target)], target)
        if step is CONSUMERS and not related.rows:
            self._show_text(relation.name)

    def _list(self, rows: list[Found], receipt: Receipt) -> None:
        self._host.show(Showing(rows, [receipt], source=False))

    def _names(self, question: str) -> list[str]:
        """Names that look like code, and capitalised words that are the names of classes."""
        words = _CAPITALISED.findall(question)
        wanted = Selection(names=words, kinds=("class", "interface"), is_test=False)
        classes = self._host.corpus.snapshot.find(wanted)
        # "Flask" in a question about flask means the project.
        known = {s.name for s in classes if s.name.lower() not in s.file.split("/")[:-1]}
        names = [name for name in identifiers(_HYPHENATED.sub(" ", question)) if name.strip("_$")]
        names = [name for name in names if name not in _UBIQUITOUS]
        names += [word for word in words if word in known]
        return list(dict.fromkeys(names))[:MAX_NAMES]

    def _exists(self, name: str) -> bool:
        last = re.split(r"\.|::", name)[-1]
        namesakes = self._host.corpus.snapshot.find(Selection(names=[last]))
        return any(scope.kind != "section" for scope in namesakes)

    def _show_named(self, name: str) -> list[Found]:
        """A name that no scope has may be a file, a configuration key or a literal."""
        if len(paths := self._host.corpus.paths_ending(name)) == 1:
            receipt = self._scopes(*self._where, start=paths)
        elif self._exists(name):
            receipt = self._scopes(*self._where, plans.Named(name=name))
        else:
            self._show_text(name)
            return []
        found = _found(receipt)
        found = [item for item in found if not item.scope.is_stub] or found
        found = [item for item in found if not item.scope.is_test] or found
        found = [item for item in found if item.scope.kind != "section"] or found
        if len(found) > MAX_NAMESAKES:
            self._list([replace(item, score=0.02) for item in found[:6]], receipt)
        else:
            self._host.show(Showing(found, [receipt]))
        return found

    def _show_text(self, text: str) -> None:
        if self._where:
            return  # grep cannot keep to the filters
        text = text[:200]
        before, after = (r"\b" if re.match(r"\w", end) else "" for end in (text[0], text[-1]))
        before = r"\B" if text[0] == "/" else before  # a route, and not the end of an import's path
        pattern = _NUMBER.sub(r"\\S+", re.escape(text))
        receipt = self._host.look_up(plans.Grep(pattern=before + pattern + after))
        hits = [row for row in receipt.rows if isinstance(row, Hit)]
        hits = [hit for hit in hits if not is_catalogue(hit.file)] or hits[:MAX_NAMESAKES]
        hits.sort(key=lambda hit: (hit.scope.kind == "section", hit.scope.is_test))
        is_rare = len(hits) <= MAX_RARE_HITS
        if not is_rare and re.fullmatch(r"[A-Z][A-Za-z0-9]*|[a-z.]+\.(?:com|org|net)", text):
            # As a rule it is a product, a protocol or a host, such as OAuth2.
            hits = [hit for hit in hits if hit.scope.kind not in ("module", "section")][:2]
        self._host.show(Showing(hits[: self._most_hits], [receipt], around=1))
        if is_rare:  # a rare text's first uses are what is asked about
            for hit in hits[:2]:
                self._host.evidence.add_scope(hit.scope, 0.9)

    def _scopes(self, *steps: plans.Step, start: list[str] | None = None) -> Receipt:
        return self._host.look_up(plans.Scopes(plan=plans.Plan(start=start, steps=list(steps))))


def _found(receipt: Receipt) -> list[Found]:
    return [row for row in receipt.rows if isinstance(row, Found)]
