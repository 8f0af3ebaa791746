"""One call to the judging model: the request, and the reading of its reply."""

from collections import Counter
from collections.abc import Callable, Iterator
from posixpath import basename
from typing import Literal, NamedTuple

from pydantic import BaseModel, ValidationError, field_validator

from sleuth.judge.batches import Batch, Check
from sleuth.judge.references import Reference
from sleuth.judge.statements import without_citations
from sleuth.judge.verdict import Citation
from sleuth.llm.protocol import Message, Request
from sleuth.llm.text import as_data, read_json
from sleuth.query.clipping import clip
from sleuth.query.corpus import Corpus
from sleuth.resources import render_prompt

_TOKENS_A_CLAIM = 45
_DOUBT_CONTEXT_CHARS = 400
_FEW_CLAIMS, _FEW_CONTEXT_CHARS = 5, 1_500
_LISTS = {
    "supported": {"status": "supported"},
    "follows": {"status": "supported", "cite": ""},
    "no_fact": {"status": "no_fact"},
    "general": {"status": "general"},
}
"""A short way to rule on many claims: a list of their ids under one of these names."""


class Ruling(BaseModel):
    id: int
    status: Literal["supported", "unsupported", "contradicted", "no_fact", "general"]
    reason: str = ""
    cite: str | None = None
    """What proves the claim, where its own citations do not."""
    look: str = ""
    """What would settle a claim in doubt."""
    outside: bool = False
    """The names that the repository lacks are not put forward as its own."""

    @field_validator("status", mode="before")
    @classmethod
    def _doubt_is_unsupported(cls, status: object) -> object:
        word = status.strip().lower().replace(" ", "_") if isinstance(status, str) else status
        return "unsupported" if word in ("unsure", "uncertain", "unclear", "partial") else word

    @field_validator("reason", "look", mode="before")
    @classmethod
    def _as_text(cls, text: object) -> str:
        return (", ".join(map(str, text)) if isinstance(text, list) else str(text or ""))[:400]

    @field_validator("cite", mode="before")
    @classmethod
    def _as_labels(cls, cite: object) -> str | None:
        labels = cite if isinstance(cite, list) else [cite]
        return None if cite is None else "; ".join(str(each).strip("[] ") for each in labels)[:800]

    @field_validator("outside", mode="before")
    @classmethod
    def _only_true_is_true(cls, outside: object) -> bool:
        return outside is True


class Text(NamedTuple):
    """What is judged."""

    question: str
    answer: str
    references: tuple[Reference, ...]
    refuted: tuple[str, ...] = ()
    """Claims that have failed for good, from which no other may follow."""


class _Entry(NamedTuple):
    before: str
    text: str
    cites: str
    found: str
    absent: str
    doubt: str


def request_for(
    batch: Batch, corpus: Corpus, text: Text, context_chars: int, *, again: bool
) -> Request:
    """The claims stand in their places in the answer, so that each is read in its context."""
    end = batch.checks[-1].statement.end
    if all(check.doubt for check in batch.checks):  # their other parts are settled
        context_chars = min(context_chars, _DOUBT_CONTEXT_CHARS)
    elif len(batch.checks) <= _FEW_CLAIMS:  # as after a repair, when the rest has been judged
        context_chars = min(context_chars, _FEW_CONTEXT_CHARS)
    content = render_prompt(
        "judge_claims",
        question="" if batch.transcript else text.question,
        shared=batch.transcript is not None,
        sources=list(batch.sources(corpus)),
        entries=list(_entries(batch, text, context_chars)),
        after=clip(without_citations(text.answer[end:], text.references, end), context_chars),
        again=again,
        refuted=text.refuted,
        doubt=any(check.doubt for check in batch.checks),
        found=any(check.found for check in batch.checks),
        absent=any(check.absent for check in batch.checks),
        general=any(check.statement.is_general for check in batch.checks),
        data=as_data,
    )
    room = 300 + _TOKENS_A_CLAIM * len(batch.checks)
    rules = render_prompt("judge", shared=batch.transcript is not None)
    request = Request(rules, (Message("user", content),), room, cache=False)
    return batch.transcript.followed_by(request) if batch.transcript else request


def _entries(batch: Batch, text: Text, context_chars: int) -> Iterator[_Entry]:
    short = _short_labels(batch)
    at, context = 0, ""
    for check in batch.checks:
        statement = check.statement
        before = without_citations(text.answer[at : statement.start], text.references, at)
        if len(before) > context_chars:
            header = clip(statement.context, 300) if statement.context != context else ""
            before = f"\n…\n{header}\n…{before[-context_chars:]}"
        found = "; ".join(map(short, check.found))
        absent = "; ".join(check.absent)
        cites = _cites(check, short, is_terse=batch.transcript is not None)
        yield _Entry(before, statement.words, cites, found, absent, check.doubt)
        at, context = statement.end, statement.context


def _cites(check: Check, short: Callable[[Citation], str], *, is_terse: bool) -> str:
    """A judge that has the transcript has every source, so it need not know which are shared."""
    statement = check.statement
    if statement.is_general:
        return "general knowledge"
    if statement.borrowed and is_terse:
        return "none" if check.needs_proof else ""
    if statement.borrowed:
        return "shared" if statement.citations else "none"
    return "; ".join(map(short, statement.citations))


def _short_labels(batch: Batch) -> Callable[[Citation], str]:
    """The sources spell out the folders, so a claim needs them only to tell two files apart."""
    earlier = batch.transcript.shown.lines if batch.transcript else {}
    names = Counter(map(basename, {*earlier, *(name for name, _ in batch.lines)}))
    return lambda c: basename(c.label) if names[basename(c.file or "")] == 1 else c.label


def read_rulings(reply: str) -> dict[int, Ruling]:
    """By the claim's number. What cannot be mended or validated is left out."""
    rulings: dict[int, Ruling] = {}
    pending: list[object] = [read_json(reply)]
    while pending:
        item = pending.pop()
        if isinstance(item, list):
            pending += item
        elif isinstance(item, dict) and "id" not in item:
            pending.append(item.get("claims"))
            for name, ruled in _LISTS.items():
                if isinstance(ids := item.get(name), list):
                    pending += [{"id": id, **ruled} for id in ids]
        else:
            try:
                ruling = Ruling.model_validate(item)
            except ValidationError:
                continue
            earlier = rulings.get(ruling.id)
            if not earlier or earlier.status in _LISTS:
                rulings[ruling.id] = ruling
    return rulings
