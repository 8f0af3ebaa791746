"""Corrects an answer's citations: to the lines that were shown, or that the judge found."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sleuth.judge.citations import Verifier
from sleuth.judge.finder import lines_of
from sleuth.judge.references import Reference
from sleuth.judge.statements import Statement
from sleuth.judge.verdict import Citation

_CLOSING = ".:;!?|\u3002 "


class Edit(NamedTuple):
    start: int
    end: int
    text: str


def adds_to(proof: Sequence[Citation], cited: Sequence[Citation]) -> bool:
    """Whether the proof holds anything that is not cited already."""
    lines = {line for each in cited for line in lines_of(each)}
    return any(lines_of(each) - lines if each.file else each not in cited for each in proof)


def overlaps(cited: Citation, proof: Sequence[Citation]) -> bool:
    return any(each == cited or lines_of(each) & lines_of(cited) for each in proof)


def outermost(citations: Sequence[Citation]) -> tuple[Citation, ...]:
    """Without the ranges that lie inside another."""
    return tuple(
        each
        for each in dict.fromkeys(citations)
        if not (each.file and any(lines_of(each) < lines_of(other) for other in citations))
    )


def edits_for(
    statements: Sequence[Statement], proofs: Mapping[Statement, Sequence[Citation]]
) -> list[Edit]:
    """A proof takes the place of a claim's citations, unless those serve its neighbours too."""
    shared = {each for other in statements if other.borrowed for each in other.references}
    edits = []
    for statement, proof in proofs.items():
        own = (
            [] if statement.borrowed else [r for r in statement.references if r.form == "brackets"]
        )
        spare = [r for r in own if r not in shared and all(c.verified for c in r.citations)]
        kept = [c for r in statement.references if r not in spare for c in r.citations]
        fresh = [each for each in proof if adds_to([each], kept)]
        written = "".join(f" [{each.label}]" for each in fresh)
        for reference in spare:
            gap = statement.text[: reference.start - statement.start].endswith(" ")
            text = written if reference is spare[-1] else ""
            edits.append(Edit(reference.start - gap, reference.end, text))
        if not spare:
            is_code = statement.text.endswith(("```", "~~~"))
            end = statement.start + len(statement.text.rstrip(_CLOSING))
            edits.append(Edit(end, end, f"\n\n{written.lstrip()}" if is_code else written))
    return sorted(edits)


def narrowings(references: Sequence[Reference], verifier: Verifier) -> tuple[list[Edit], list[str]]:
    """The edits that cut ranges down to their shown parts, and a sentence on each such range."""
    edits, notes = [], []
    for reference in references:
        parts = {cited: verifier.shown_parts(cited) for cited in reference.citations}
        if reference.form == "brackets" and any(parts.values()):
            kept = (each for cited, shown in parts.items() for each in shown or [cited])
            edits.append(
                Edit(reference.start, reference.end, " ".join(f"[{c.label}]" for c in kept))
            )
            notes += [
                f"The citation {cited.label} was narrowed to the lines that the model was shown."
                for cited, shown in parts.items()
                if shown
            ]
    return edits, list(dict.fromkeys(notes))


def edited(text: str, edits: Sequence[Edit]) -> str:
    for edit in reversed(edits):
        text = text[: edit.start] + edit.text + text[edit.end :]
    return text


def moved(position: int, edits: Sequence[Edit]) -> int:
    """Where a place in the text is after the edits."""
    return position + sum(len(e.text) - (e.end - e.start) for e in edits if e.end <= position)
