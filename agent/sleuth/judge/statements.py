"""Splits an answer into the statements that are checked one by one."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import takewhile

from sleuth.judge.citations import Reference
from sleuth.judge.markdown import CODE_SPAN, FENCE, FILLER, blank
from sleuth.judge.verdict import Citation

_CITED = "\x01"
_ITEM_MARK = r"[ \t]*(?:[-*+]|\d+[.)])[ \t]"
_BLOCK_END = re.compile(rf"\n(?=[ \t]*\n|{_ITEM_MARK}|[ \t]*[|#])|(?<=\|)\n")
_RULE = r"[ \t|:-]*-{3}[ |:-]*$"
_HEADING = re.compile(
    r"^[ \t]*(?:#{1,6}(?: +\S+){1,3} *|\*\*[^*\s.]+(?: [^*\s.]+){0,2}\*\*:?)$"
    rf"|^(?:[ \t]*\|.{{0,120}}\n)?{_RULE}",  # a table's header
    re.MULTILINE,
)
_SENTENCE_END = re.compile(
    rf"(?:(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\d)[.!?](?=\s|{_CITED})|[\u3002\uff01\uff1f])"
    rf"(?:[ \t]*{_CITED}+)*"
)
_WORD = re.compile(rf"[^\W\d_]|{FILLER}")


@dataclass(frozen=True, slots=True)
class Statement:
    text: str
    end: int
    """Its end in the answer, where a failure is marked."""
    citations: tuple[Citation, ...]
    borrowed: bool = False
    """It cites nothing itself, and is checked against what the text next to it cites."""
    context: str = ""
    """The text that it leans on: the sentence before it, or the lead-in of its list."""


def split_statements(answer: str, references: list[Reference]) -> list[Statement]:
    """A citation covers its sentence, and the uncited ones before it in the same paragraph."""
    masked = blank(CODE_SPAN, blank(FENCE, answer))
    for reference in references:
        masked = (
            masked[: reference.start]
            + _CITED * (reference.end - reference.start)
            + masked[reference.end :]
        )
    masked = _HEADING.sub(lambda m: m[0] if _CITED in m[0] else "\n" * len(m[0]), masked)

    statements: list[Statement] = []
    lead_in: Statement | None = None
    for block_start, block_end in _blocks(masked):
        block = masked[block_start:block_end].strip("\n")
        earlier = lead_in = lead_in if re.match(rf"{_ITEM_MARK}|\s*[|{FILLER}]", block) else None
        for start, end in _cited_runs(masked, block_start, block_end):
            own = [
                c
                for reference in references
                if start <= reference.start < end
                for c in reference.citations
            ]
            earlier = Statement(
                text=answer[start:end].strip(),
                end=end,
                citations=tuple(dict.fromkeys(own)) or (earlier.citations if earlier else ()),
                borrowed=not own,
                context=earlier.text if earlier else "",
            )
            statements.append(earlier)
        if block.rstrip(f" {_CITED}").endswith(":"):
            lead_in = earlier
    return [_with_its_list(statements, at) for at in range(len(statements))]


def _with_its_list(statements: list[Statement], at: int) -> Statement:
    """A lead-in is checked against what the items after it cite, as well as what it borrowed."""
    statement = statements[at]
    is_lead_in = statement.text.endswith((":", "**")) or statement.text.startswith("#")
    if not (statement.borrowed and is_lead_in):
        return statement
    items = takewhile(lambda item: re.match(_ITEM_MARK, item.text), statements[at + 1 :])
    cited = [*statement.citations, *(citation for item in items for citation in item.citations)]
    return replace(statement, citations=tuple(dict.fromkeys(cited)))


def _blocks(masked: str) -> list[tuple[int, int]]:
    """Paragraphs, list items and table rows. Code or citations alone join the one before."""
    blocks: list[tuple[int, int]] = []
    start = 0
    for end in [*(match.start() for match in _BLOCK_END.finditer(masked)), len(masked)]:
        text = masked[start:end]
        is_attachment = not text.strip(f"{FILLER}{_CITED} \t\n.,;()")
        if text.strip():
            first = start + len(text) - len(text.lstrip("\n"))
            last = start + len(text.rstrip())
            blocks.append((blocks.pop()[0] if is_attachment and blocks else first, last))
        start = end
    return [(start, end) for start, end in blocks if _WORD.search(masked, start, end)]


def _cited_runs(masked: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    for match in _SENTENCE_END.finditer(masked, start, end):
        rest = masked[match.end() : end]
        if _CITED in masked[start : match.end()] and rest.strip(f"{FILLER}{_CITED} \t\n.,;()|*"):
            yield start, match.end()
            start = match.end()
    yield start, end
