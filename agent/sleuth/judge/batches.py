"""Packs statements and their evidence into calls, in which each source stands once."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from textwrap import dedent
from typing import NamedTuple

from sleuth.judge.citations import within, without_program, without_runs
from sleuth.judge.finder import lines_of
from sleuth.judge.statements import Statement
from sleuth.judge.transcript import Transcript
from sleuth.judge.verdict import Citation
from sleuth.query.corpus import Corpus

SMALL_WINDOW = 16_000
"""In tokens. A judge with less reads a little at a time."""

_LINE_NUMBER = re.compile(r"\blines? \d|\bL\d", re.IGNORECASE)

Lines = dict[tuple[str, int], str]
"""Text by its file and line; or by the label of a record, and its place there counted down."""


class Limits(NamedTuple):
    evidence_chars: int
    statements: int
    context_chars: int
    """Of the answer's other text, before each claim."""

    @classmethod
    def of(cls, context_tokens: int) -> "Limits":
        if context_tokens < SMALL_WINDOW:
            return cls(6_000, 24, 200)
        return cls(min(context_tokens, 120_000), 150, min(context_tokens // 4, 20_000))


class Source(NamedTuple):
    label: str
    text: str
    within: str | None


@dataclass(frozen=True, slots=True)
class Check:
    """A statement, with all that the judge is to read for it."""

    statement: Statement
    found: tuple[Citation, ...] = ()
    """Lines that it does not cite, which were looked up for it."""
    absent: tuple[str, ...] = ()
    """Its names and quotations that the repository does not have."""
    needs_proof: bool = False
    """It stands alone, so the judge must name its proof or say that it is a conclusion."""
    doubt: str = ""
    """At a second look, the part that the judge did not find shown."""


@dataclass(slots=True)
class Batch:
    transcript: Transcript | None = None
    """What the judge reads first. The batch has none of the cited lines that this holds."""
    checks: list[Check] = field(default_factory=list)
    lines: Lines = field(default_factory=dict)

    def sources(self, corpus: Corpus) -> Iterator[Source]:
        """Ranges that touch or overlap are one source.

        Lines are numbered only where the judge is to choose among those that a search found, or
        to check a line's number.
        """
        numbers = defaultdict(list)
        for name, number in self.lines:
            numbers[name].append(number)
        is_numbered = any(c.found or _LINE_NUMBER.search(c.statement.text) for c in self.checks)
        known = set(numbers)
        programs: dict[str, str] = {}
        for name, held in numbers.items():
            if held[0] < 0:
                record = "\n".join(self.lines[name, n] for n in held)
                record = without_program(name, without_runs(record, known), programs)
                yield Source(name, record, None)
                continue
            for run in _runs(sorted(held), corpus.lines(name)):
                label = f"{name}:{run[0]}" + (f"-{run[-1]}" if len(run) > 1 else "")
                code = dedent("\n".join(self.lines[name, n].partition(" ")[2] for n in run))
                if is_numbered:
                    code = "\n".join(map("{} {}".format, run, code.split("\n")))
                yield Source(label, code, _unless_evident(within(corpus, name, run), code))

    def has_shown(self, cited: Citation) -> bool:
        if self.transcript and self.transcript.holds(cited):
            return True
        if not cited.file:
            return (cited.label, -1) in self.lines
        lines = sorted(lines_of(cited))
        return bool(lines) and lines[0] in self.lines and lines[-1] in self.lines


def pack(
    checks: Sequence[Check], limits: Limits, transcript: Transcript | None = None
) -> list[Batch]:
    """A check whose evidence is too long for one call is put to each part of it."""
    batches: list[Batch] = []
    for check in checks:
        for part in _parts(check, limits.evidence_chars, transcript):
            last = batches[-1] if batches else None
            if not (
                last
                and check not in last.checks
                and len(last.checks) < limits.statements
                and _size(last.lines | part) <= limits.evidence_chars
            ):
                batches.append(Batch(transcript))
            batches[-1].checks.append(check)
            batches[-1].lines |= part
    return batches


def _parts(check: Check, chars: int, transcript: Transcript | None) -> Iterator[Lines]:
    lines: Lines = {}
    own = (c for c in check.statement.citations if not (transcript and transcript.holds(c)))
    for cited in (*own, *check.found):
        for at, text in enumerate(cited.text.split("\n") if cited.verified else (), 1):
            number = int(text.partition(" ")[0]) if cited.file else -at
            lines[cited.file or cited.label, number] = text[: chars - 1]
    part: Lines = {}
    size = 0
    for place, text in lines.items():
        if size + len(text) + 1 > chars:
            yield part
            part, size = {}, 0
        part[place] = text
        size += len(text) + 1
    yield part


def _unless_evident(scopes: str | None, code: str) -> str | None:
    """Lines that begin with the definition of a plain name say themselves where they are."""
    name = (scopes or "").partition(" to ")[0].rpartition(" ")[2]
    return None if re.search(rf"\b{re.escape(name)}\b", code.partition("\n")[0]) else scopes


def _runs(numbers: list[int], lines: list[str]) -> Iterator[list[int]]:
    run = numbers[:1]
    for number in numbers[1:]:
        if any(line.strip() for line in lines[run[-1] : number - 1]):
            yield run
            run = []
        run.append(number)
    yield run


def _size(lines: Lines) -> int:
    return sum(len(text) + 1 for text in lines.values())
