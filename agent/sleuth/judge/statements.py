"""Splits an answer into the statements that are checked one by one."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import islice, takewhile

from sleuth.judge.markdown import CODE_SPAN, FENCE, FILLER, blank
from sleuth.judge.references import Reference
from sleuth.judge.verdict import Citation

GENERAL = re.compile(r"[\[(]general knowledge[\])]", re.IGNORECASE)

_CITED = "\x01"
_ITEM_MARK = r"[ \t]*(?:[-*+]|\d+[.)])[ \t]"
_BLOCK_END = re.compile(rf"\n(?=[ \t]*\n|{_ITEM_MARK}|[ \t]*[|#])|(?<=\|)\n")
_HEADING = re.compile(r"^[ \t]*#{1,6} .*", re.MULTILINE)
_TABLE_HEADER = re.compile(r"^(?:[ \t]*\|.{0,120}\n)?[ \t|:-]*-{3}[ |:-]*$", re.MULTILINE)
_SENTENCE_END = re.compile(
    r"(?:(?:(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\betc)(?<!\.\.)(?<!\*\*[A-Z])(?<!\d)[.!?]"
    r"|(?<=\d)\.(?= +[A-Z]))"
    rf"(?=\s|{_CITED})|[\u3002\uff01\uff1f])(?:[ \t]*{_CITED}+)*"
)
_WORD = re.compile(rf"[^\W\d_]|{FILLER}")
_WORD_OR_FIGURE = re.compile(rf"[^\W_]|{FILLER}")
_ONLY_SOURCES = re.compile(rf"[\s*_(]*(?:sources?|see|from)?[{FILLER}{_CITED}\s.,;:()*_]*", re.I)


@dataclass(frozen=True, slots=True)
class Statement:
    text: str
    start: int
    end: int
    """Its end in the answer, where a failure is marked."""
    references: tuple[Reference, ...] = ()
    """Its own; or if it is `borrowed`, those that it shares."""
    borrowed: bool = True
    """It cites nothing itself."""
    context: str = ""
    """The header of its table, or the lead-in of its list."""
    lends: bool = False
    """Its citations are its paragraph's too, and so may be meant for another sentence."""
    is_header: bool = False
    """It is the first row of a table. Only one that holds a citation is a statement."""

    @property
    def citations(self) -> tuple[Citation, ...]:
        return tuple(dict.fromkeys(c for each in self.references for c in each.citations))

    @property
    def is_general(self) -> bool:
        return self.borrowed and bool(GENERAL.search(self.text))

    @property
    def is_heading(self) -> bool:
        return self.is_header or bool(re.fullmatch(r"#{1,6} .*|\*\*[^*]+\*\*:?", self.words))

    @property
    def words(self) -> str:
        """Its text without the citations that stand apart from it."""
        own = () if self.borrowed else self.references
        return without_citations(self.text, own, self.start).strip()


def without_citations(text: str, references: tuple[Reference, ...], offset: int) -> str:
    """`text` is the part of the answer that begins at `offset`."""
    for each in reversed(references):
        if each.form == "brackets" and offset <= each.start < offset + len(text):
            text = text[: each.start - offset].rstrip(" ") + text[each.end - offset :]
    return text


def split_statements(answer: str, references: list[Reference]) -> list[Statement]:
    """Sentences, headings and table rows. One that cites nothing shares what its neighbours do."""
    masked = blank(CODE_SPAN, blank(FENCE, answer))
    code_ends = {match.end() for match in FENCE.finditer(answer)}
    labels = [match.span() for match in GENERAL.finditer(masked)]
    for start, end in [*labels, *((r.start, r.end) for r in references if r.form != "comment")]:
        masked = masked[:start] + _CITED * (end - start) + masked[end:]
    headers = list(_TABLE_HEADER.finditer(masked))
    masked = _TABLE_HEADER.sub(lambda m: m[0] if _CITED in m[0] else "\n" * len(m[0]), masked)

    statements: list[Statement] = []
    lead_in: Statement | None = None
    for block_start, block_end in _blocks(masked):
        if not _is_item(masked[block_start:block_end]):
            lead_in = None
        context = lead_in.words if lead_in else ""
        if answer[block_start:block_end].lstrip().startswith("|"):
            above = [answer[slice(*h.span())] for h in headers if h.start() < block_start]
            context = "".join(above[-1:])
        block = []
        for start, end in _sentences(masked, block_start, block_end, code_ends):
            start = end - len(answer[start:end].lstrip())
            own = tuple(each for each in references if start <= each.start < end)
            is_header = any(header.start() <= start < header.end() for header in headers)
            block.append(
                Statement(answer[start:end], start, end, own, not own, context, is_header=is_header)
            )
        statements += _sharing(block, lead_in)
        if masked[block_start:block_end].rstrip(f" *.{_CITED}").endswith(":") or (
            block[-1].is_heading and block[-1].references
        ):
            lead_in = statements[-1]
    return [_with_its_list(statements, at, answer) for at in range(len(statements))]


def has_more_statements(text: str, most: int) -> bool:
    """A quick count, for refusing a text before its citations are read."""
    masked = blank(CODE_SPAN, blank(FENCE, text))
    sentences = (each for block in _blocks(masked) for each in _sentences(masked, *block))
    return any(islice(sentences, most, None))


def _is_item(text: str) -> bool:
    return bool(re.match(rf"{_ITEM_MARK}|\s*[|{FILLER}]", text))


def _sharing(block: list[Statement], lead_in: Statement | None) -> Iterator[Statement]:
    """The next citation in the paragraph serves a sentence; failing that, the one before it."""
    for at, statement in enumerate(block):
        near = [*block[at:], *reversed(block[:at]), *filter(None, [lead_in])]
        shared = next((each.references for each in near if each.references), ())
        lends = bool(statement.references and at and not block[at - 1].references)
        yield (
            statement
            if statement.is_general
            else replace(statement, references=shared, lends=lends)
        )


def _with_its_list(statements: list[Statement], at: int, answer: str) -> Statement:
    """A lead-in shares what its items cite, and an item what stands at the end of its list."""
    statement = statements[at]
    if not statement.borrowed or statement.is_general:
        return statement

    def is_listed(each: Statement) -> bool:
        return _is_item(answer[answer.rfind("\n", 0, each.start) + 1 : each.end])

    items = list(takewhile(is_listed, statements[at + 1 :]))
    if statement.text.endswith(":") or statement.is_heading:
        shared = [*statement.references, *(r for item in items for r in item.references)]
        return replace(statement, references=tuple(dict.fromkeys(shared)))
    if items and not statement.references and is_listed(statement):
        return replace(statement, references=items[-1].references)
    return statement


def _blocks(masked: str) -> list[tuple[int, int]]:
    """Paragraphs, list items and table rows. Code or citations alone join the one before."""
    ends = {match.start() for match in _BLOCK_END.finditer(masked)}
    ends |= {match.end() for match in _HEADING.finditer(masked)}
    blocks: list[tuple[int, int]] = []
    start = 0
    for end in sorted({*ends, len(masked)}):
        text = masked[start:end]
        if text.strip():
            first = start + len(text) - len(text.lstrip("\n"))
            last = start + len(text.rstrip())
            joins = blocks and _ONLY_SOURCES.fullmatch(text)
            blocks.append((blocks.pop()[0] if joins else first, last))
        start = end
    return [(start, end) for start, end in blocks if _WORD_OR_FIGURE.search(masked, start, end)]


def _sentences(
    masked: str, start: int, end: int, code_ends: Collection[int] = ()
) -> Iterator[tuple[int, int]]:
    """A block of code ends a sentence too, if a capital letter follows it."""
    if not masked[start:end].lstrip().startswith(("|", "#")):
        stops = {match.end() for match in _SENTENCE_END.finditer(masked, start, end)}
        inside = (at for at in code_ends if start < at < end)
        stops.update(at for at in inside if masked[at:end].lstrip()[0].isupper())
        for stop in sorted(stops):
            if _WORD.search(masked, start, stop) and not _ONLY_SOURCES.fullmatch(masked[stop:end]):
                yield start, stop
                start = stop
    yield start, end
