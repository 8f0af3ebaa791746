"""Judges a text that someone else wrote, finding the evidence for each claim itself."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from posixpath import dirname
from typing import Protocol, TypeVar

from pydantic import BaseModel, Field

from sleuth.judge import quotations, rules
from sleuth.judge.batches import Check
from sleuth.judge.checking import Text
from sleuth.judge.citations import Verifier
from sleuth.judge.examiner import Examiner, Finding, verdict_of
from sleuth.judge.finder import Finder
from sleuth.judge.names import PROSE_FILES, Names
from sleuth.judge.statements import Statement, split_statements
from sleuth.judge.verdict import Citation, Verdict
from sleuth.llm.protocol import Model
from sleuth.llm.usage import Usage
from sleuth.query.corpus import Corpus

T = TypeVar("T")

NO_MODEL = "No model is set, so only files, lines, names and quoted code were checked."

_LOOKS = 3
"""With no citation to start from, the judge has to follow a claim through the code."""
_MOST_CHARS, _LEAST_CHARS = 3_000, 1_000
"""Of evidence for one claim."""
_CHARS_A_TOKEN_OF_BUDGET = 2
"""This leaves about a third of the tokens for the text, the replies and a second look."""


class Compute(Protocol):
    """Runs blocking work off the event loop."""

    def __call__(self, work: Callable[[], T], /) -> Awaitable[T]: ...


class CheckReport(BaseModel):
    """The outcome of checking a text, as `check --json` prints it."""

    verdict: Verdict
    citations: list[Citation] = Field(
        description="What the text cites, and the lines that were found for its claims."
    )
    lines: list[int] = Field(description="For each claim, the line of the text where it begins.")
    model: str | None = None
    usage: Usage = Usage()
    notes: list[str] = []

    @property
    def failed(self) -> bool:
        """With a model, a claim that it left unchecked counts too."""
        return not self.verdict.valid and (self.verdict.checked or self.model is not None)


class Review:
    def __init__(self, text: str, corpus: Corpus, file: str | None = None) -> None:
        """`file` is where the repository holds the text, if it does. This may block."""
        own = {file} if file in corpus.files else _copies(text, corpus)
        self._corpus = corpus
        self._is_short = False
        self._folder = dirname(min(own, default=""))
        self._finder = Finder(corpus, None, own)
        self._names = Names(corpus, "", own)
        references = Verifier(corpus, None, self._folder).references(text)
        self._text = Text("", text, tuple(references))
        self.statements = split_statements(text, references) or [Statement(text, 0, len(text))]

    async def run(
        self, model: Model | None, tokens: int, compute: Compute, *, evidence: bool
    ) -> CheckReport:
        """With no model, `evidence` still finds the lines for each claim, for another to weigh."""
        share = _CHARS_A_TOKEN_OF_BUDGET * tokens // len(self.statements)
        chars = max(_LEAST_CHARS, min(share, _MOST_CHARS)) if model or evidence else 0
        self._is_short = chars < _MOST_CHARS
        checks, findings = [], {}
        for statement in self.statements:  # one at a time, so that a cancelled check ends soon
            checks.append(check := await compute(partial(self._prepare, statement, chars)))
            if finding := await compute(partial(self._in_code, check, model is not None)):
                findings[statement] = finding
        usage = Usage()
        if model:
            examiner = Examiner(model, self._corpus, self._finder, self._names)
            open_ones = [check for check in checks if check.statement not in findings]
            findings |= await examiner.examine(self._text, open_ones, tokens, _LOOKS)
            usage = examiner.usage
        return self._report(checks, findings, model, usage)

    def _prepare(self, statement: Statement, chars: int) -> Check:
        if statement.is_general:
            return Check(statement)
        files = quotations.missing_files(statement, self._corpus, self._folder)
        absent = [
            *(path for path in files if not self._names.is_quoted(path)),
            *self._names.unknown(statement),
            *quotations.misquoted(statement, self._corpus),
        ]
        found = self._finder.find(statement, chars) if chars and statement.borrowed else ()
        return Check(statement, tuple(found), tuple(dict.fromkeys(absent)))

    def _in_code(self, check: Check, has_model: bool) -> Finding | None:
        statement = check.statement
        wrong = [each for each in statement.citations if not each.verified]
        if wrong and not statement.borrowed:
            return Finding("unsupported", self._why_unverified(wrong[0]))
        if has_model:
            return None
        if check.absent:
            return Finding("unsupported", rules.absence(check))
        if moved := quotations.moved_name(statement, self._corpus):
            return Finding("unsupported", moved)
        proof = (*statement.citations, *check.found) if check.found else ()
        return Finding("unchecked", "no model is set", proof)

    def _why_unverified(self, cited: Citation) -> str:
        paths = self._corpus.paths_ending(cited.file or "")
        if not paths:
            return self._corpus.explain_absent(cited.file or "")
        if len(paths) > 1:
            return f"{cited.file} could be any of {', '.join(paths[:4])}."
        length = len(self._corpus.lines(paths[0]))
        return f"There is no code at {cited.label}. The file has {length} lines."

    def _report(
        self,
        checks: list[Check],
        findings: dict[Statement, Finding],
        model: Model | None,
        usage: Usage,
    ) -> CheckReport:
        notes = [] if model else [NO_MODEL]
        citations, lines = [], []
        for check in checks:
            statement, finding = check.statement, findings[check.statement]
            lines.append(self._text.answer.count("\n", 0, statement.start) + 1)
            if finding.failed and not statement.citations:  # show what it was weighed against
                findings[statement] = finding = replace(finding, proof=finding.proof or check.found)
            if finding.status == "supported" and finding.proof and not statement.borrowed:
                proof = ", ".join(each.label for each in finding.proof)
                notes.append(f"The claim on line {lines[-1]} holds, but its proof is at {proof}.")
            citations += [*statement.citations, *finding.proof]
        verdict = verdict_of(self._text, checks, findings)
        if model and any(claim.reason.endswith("ran out") for claim in verdict.claims):
            notes.append("To check every claim, raise max_tokens or check the text in parts.")
        elif model and self._is_short and any(f.doubt is not None for f in findings.values()):
            notes.append(
                "The tokens allowed only a little evidence for each claim, so an unsupported one "
                "may be true. Raise max_tokens, or check the text in parts."
            )
        return CheckReport(
            verdict=verdict,
            citations=list(dict.fromkeys(citations)),
            lines=lines,
            model=model.name if model else None,
            usage=usage,
            notes=notes,
        )


def _copies(text: str, corpus: Corpus) -> set[str]:
    """The documents that the text was taken from."""
    longest = max(text.split("\n"), key=len).strip()
    paths = [p for p in corpus.snapshot.files_containing(longest) if p.endswith(PROSE_FILES)]
    return {path for path, held in corpus.snapshot.texts(paths).items() if text.strip() in held}
