"""Puts claims to the judging model, and looks further for those in doubt."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from sleuth.judge import rules
from sleuth.judge.batches import Batch, Check, Limits, pack
from sleuth.judge.checking import Ruling, Text, read_rulings, request_for
from sleuth.judge.citations import Verifier
from sleuth.judge.corrections import adds_to, outermost
from sleuth.judge.finder import Finder
from sleuth.judge.names import Names
from sleuth.judge.statements import Statement
from sleuth.judge.transcript import Transcript
from sleuth.judge.verdict import Citation, Claim, ClaimStatus, Verdict, decide
from sleuth.llm.backend import estimate_input
from sleuth.llm.protocol import Model, ModelError, Reply, Request
from sleuth.llm.text import whole_reply
from sleuth.llm.usage import Usage
from sleuth.query.corpus import Corpus
from sleuth.query.evidence import Evidence
from sleuth.threads import in_thread

CONCURRENT_CALLS = 6
SECOND_LOOK_CHARS = 4_500
"""For each claim in doubt, where the tokens allow."""
CACHED_PRICE = 0.1
"""What vendors charge for a cached token, as a share of the usual price."""

_PRECEDENCE = ("contradicted", "supported", "general", "unchecked", "unsupported", "no_fact")
"""Among the findings on the parts of one statement's evidence, the first of these stands."""


@dataclass(frozen=True, slots=True)
class Finding:
    status: ClaimStatus
    reason: str = ""
    proof: tuple[Citation, ...] = ()
    """What the claim should cite, where that is more than it does."""
    doubt: str | None = None
    """None if looking further cannot help; otherwise what the judge asked to see, if anything."""
    excused: bool = False
    """The names that the repository lacks are a library's, or examples."""

    @property
    def failed(self) -> bool:
        return self.status in ("unsupported", "contradicted")


class _Call(NamedTuple):
    batch: Batch
    request: Request

    @property
    def cost(self) -> int:
        """In tokens. It counts on no cache, because a cache can miss."""
        return estimate_input(self.request) + self.request.max_tokens // 2

    @property
    def price(self) -> float:
        """Its cost where a cache serves all of the transcript."""
        if not self.batch.transcript:
            return self.cost
        cached = estimate_input(self.request) - self.request.messages[-1].size
        return self.cost - cached * (1 - CACHED_PRICE)


_NO_TOKENS = Finding("unchecked", "the token budget ran out")


class Examiner:
    def __init__(
        self,
        model: Model,
        corpus: Corpus,
        finder: Finder,
        names: Names,
        transcript: Transcript | None = None,
    ) -> None:
        self.usage = Usage()
        self._model = model
        self._corpus = corpus
        self._finder = finder
        self._names = names
        self._transcript = transcript
        self._limits = Limits.of(model.context_tokens)
        self._slots = asyncio.Semaphore(CONCURRENT_CALLS)

    async def examine(
        self, text: Text, checks: Sequence[Check], tokens: int, looks: int = 1
    ) -> dict[Statement, Finding]:
        """Spend at most `tokens`. The claims that they do not reach are left unchecked.

        A claim in doubt gets up to `looks` further looks.
        """
        findings = await self._ask(text, checks, tokens, again=False)
        for _ in range(looks):
            doubted = [check for check in checks if findings[check.statement].doubt is not None]
            if not doubted:
                break
            left = tokens - self.usage.spent
            spare = 2 * (left - 2_000) - len(text.answer)
            chars = min(SECOND_LOOK_CHARS, self._limits.evidence_chars // 2, spare // len(doubted))
            checks = [await in_thread(self._wider, check, findings, chars) for check in doubted]
            lost = (s.words for s, each in findings.items() if each.failed and each.doubt is None)
            text = text._replace(refuted=tuple(lost))
            later = await self._ask(text, checks, left, again=True)
            findings |= {s: each for s, each in later.items() if each.status != "unchecked"}
        return findings

    def _wider(self, check: Check, findings: dict[Statement, Finding], chars: int) -> Check:
        first = findings[check.statement]
        more = self._finder.find(check.statement, chars, first.doubt or "", check.found)
        # A judge that passes a claim only once it sees these lines has its proof in them.
        needs_proof = first.reason == rules.NO_SOURCE
        doubt = first.reason if first.doubt else ""
        return replace(check, found=(*check.found, *more), needs_proof=needs_proof, doubt=doubt)

    async def _ask(
        self, text: Text, checks: Sequence[Check], tokens: int, *, again: bool
    ) -> dict[Statement, Finding]:
        findings: dict[Statement, list[Finding]] = defaultdict(list)
        calls, unpaid = await in_thread(self._plan, text, checks, tokens, again)
        for check in unpaid:
            findings[check.statement].append(_NO_TOKENS)
        for part in await asyncio.gather(*(self._call(*call) for call in calls)):
            for statement, finding in part.items():
                findings[statement].append(finding)
        return {
            statement: min(each, key=lambda finding: _PRECEDENCE.index(finding.status))
            for statement, each in findings.items()
        }

    def _plan(
        self, text: Text, checks: Sequence[Check], tokens: int, again: bool
    ) -> tuple[list[_Call], list[Check]]:
        """The calls to make, and the checks that the tokens do not pay for."""

        def calls_for(some: Sequence[Check], transcript: Transcript | None = None) -> list[_Call]:
            chars = self._limits.context_chars
            return [
                _Call(batch, request_for(batch, self._corpus, text, chars, again=again))
                for batch in pack(some, self._limits, transcript)
            ]

        pending = calls_for(checks)
        shared = calls_for(checks, self._transcript) if self._transcript else []
        window = self._model.context_tokens
        # Sent by itself, a repaired claim with no citation could be checked against nothing.
        has_no_source = not any(call.batch.lines for call in pending)
        if (
            shared
            and (has_no_source or sum(c.price for c in shared) < sum(c.price for c in pending))
            and sum(call.cost for call in shared) <= tokens
            and all(call.cost + call.request.max_tokens // 2 <= window for call in shared)
        ):
            return shared, []
        calls, unpaid = [], []
        while pending:
            call = pending.pop(0)
            some, half = call.batch.checks, len(call.batch.checks) // 2
            if call.cost <= tokens:
                tokens -= call.cost
                calls.append(call)
            elif half and tokens > 2_000:  # check as many as it pays for
                pending[:0] = calls_for(some[:half]) + calls_for(some[half:])
            else:
                unpaid += some
        return calls, unpaid

    async def _call(self, batch: Batch, request: Request) -> dict[Statement, Finding]:
        reply, trouble = Reply("", "empty", Usage()), "the judging model's reply was unreadable"
        try:
            async with self._slots:
                reply = await whole_reply(self._model, request)
        except ModelError as error:
            trouble = str(error).rstrip(".")
        self.usage += reply.usage

        def read() -> dict[Statement, Finding]:
            rulings = read_rulings(reply.text)
            return {
                check.statement: self._finding(check, rulings[number], batch)
                if number in rulings
                else Finding("unchecked", trouble)
                for number, check in enumerate(batch.checks, 1)
            }

        return await in_thread(read)

    def _finding(self, check: Check, ruling: Ruling, batch: Batch) -> Finding:
        statement = check.statement
        if ruling.status in ("unsupported", "contradicted"):
            in_doubt = ruling.status == "unsupported" and (ruling.look or not statement.is_general)
            doubt = ruling.look if in_doubt else None
            return Finding(ruling.status, ruling.reason, doubt=doubt, excused=ruling.outside)
        if statement.is_general:
            if ruling.status == "supported" and (proof := self._proof(check, ruling, batch)):
                return Finding("supported", ruling.reason, outermost(proof), excused=True)
            misuse = rules.misused_label(statement, ruling, self._names, self._corpus)
            return Finding("unsupported", misuse) if misuse else Finding("general")
        if objection := rules.objection(check, ruling):
            return Finding("unsupported", objection, doubt=None if check.absent else "")
        if ruling.status != "supported":
            return Finding(ruling.status, excused=True)
        named = self._proof(check, ruling, batch)
        more = outermost(named) if adds_to(named, statement.citations) else ()
        return Finding("supported", ruling.reason, more, excused=True)

    def _proof(self, check: Check, ruling: Ruling, batch: Batch) -> list[Citation]:
        """What the judge names, if it was shown that. Otherwise all that it read for the claim."""
        own = [cited for cited in check.statement.citations if cited.verified]
        shown = Evidence()
        if batch.transcript:
            held = batch.transcript.shown
            shown.runs, shown.receipts = held.runs, held.receipts
            shown.lines.update((file, set(numbers)) for file, numbers in held.lines.items())
        for name, number in batch.lines:
            shown.lines[name].add(number)
        named = []
        for cited in Verifier(self._corpus, shown).read(ruling.cite or ""):
            if cited.file and cited.start_line and cited.end_line:
                place = cited.file, cited.start_line, cited.end_line
                named.append(Verifier(self._corpus, None).lines(*place))
            else:
                records = (
                    c for other in batch.checks for c in (*other.statement.citations, *other.found)
                )
                named.append(next((c for c in records if c.label == cited.label), cited))
        if ruling.cite is not None and all(map(batch.has_shown, named)):
            return named
        return [*own, *check.found]


def verdict_of(text: Text, checks: Sequence[Check], findings: dict[Statement, Finding]) -> Verdict:
    claims = []
    unknown: list[str] = []
    for check in checks:
        statement, finding = check.statement, findings[check.statement]
        labels = tuple(cited.label for cited in finding.proof or statement.citations)
        status, reason = finding.status, finding.reason
        claims.append(Claim(text=statement.text, citations=labels, status=status, reason=reason))
        unknown += () if finding.excused else check.absent
    unverified = (c.label for each in text.references for c in each.citations if not c.verified)
    return decide(claims, list(dict.fromkeys(unverified)), list(dict.fromkeys(unknown)))
