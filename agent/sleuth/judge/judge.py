"""Judges an answer: citations and names in code, then each claim by a model."""

import asyncio
from collections import defaultdict
from dataclasses import dataclass

from sleuth.judge.batches import Batch, pack
from sleuth.judge.checking import read_rulings, request_for
from sleuth.judge.citations import Reference, Verifier
from sleuth.judge.names import unknown_names
from sleuth.judge.statements import Statement, split_statements
from sleuth.judge.verdict import Citation, Claim, ClaimStatus, Verdict, decide
from sleuth.llm.protocol import Model, ModelError, Reply, Request
from sleuth.llm.text import whole_reply
from sleuth.llm.usage import Usage, estimate_tokens
from sleuth.query.corpus import Corpus
from sleuth.query.evidence import Evidence
from sleuth.threads import in_thread

MIN_EVIDENCE_CHARS = 10
CONCURRENT_CALLS = 6

Finding = tuple[ClaimStatus, str]
_PRECEDENCE = ("contradicted", "supported", "unchecked", "unsupported", "no_fact")
"""Among the findings on the parts of one statement's evidence, the first of these stands."""


@dataclass(frozen=True, slots=True)
class Judgement:
    answer: str
    references: list[Reference]
    statements: list[Statement]
    """In step with `verdict.claims`."""
    verdict: Verdict
    usage: Usage

    @property
    def citations(self) -> list[Citation]:
        return list(dict.fromkeys(c for reference in self.references for c in reference.citations))


class Judge:
    """Serves one question. A claim that a repair leaves unchanged keeps its finding."""

    def __init__(self, model: Model, question: str, corpus: Corpus, evidence: Evidence) -> None:
        self._model = model
        self._question = question
        self._corpus = corpus
        self._evidence = evidence
        self._settled: dict[tuple[str, tuple[Citation, ...]], Finding] = {}
        self._slots = asyncio.Semaphore(CONCURRENT_CALLS)

    async def judge(self, answer: str, tokens: int) -> Judgement:
        """Spend at most `tokens`. The claims that they do not reach are left unchecked."""
        references, names = await in_thread(self._check_in_code, answer)
        statements = split_statements(answer, references) or [Statement(answer, len(answer), ())]
        findings: dict[Statement, list[Finding]] = defaultdict(list)
        thin = self._evidence_chars(references) < MIN_EVIDENCE_CHARS
        for statement in statements:
            if settled := self._settled.get((statement.text, statement.citations)):
                findings[statement].append(settled)
            elif statement.citations and not any(c.verified for c in statement.citations):
                findings[statement].append(("unsupported", "What it cites was never shown."))
            elif thin:
                findings[statement].append(("unchecked", "there is no evidence to check against"))
        open_ones = [statement for statement in statements if statement not in findings]
        usage = await self._ask_model(pack(open_ones), tokens, findings)

        claims = [self._claim(statement, findings[statement]) for statement in statements]
        unverified = [
            c.label for reference in references for c in reference.citations if not c.verified
        ]
        verdict = decide(claims, list(dict.fromkeys(unverified)), names)
        return Judgement(answer, references, statements, verdict, usage)

    def _check_in_code(self, answer: str) -> tuple[list[Reference], list[str]]:
        references = Verifier(self._corpus, self._evidence).references(answer)
        return references, unknown_names(
            answer, references, self._question, self._corpus, self._evidence
        )

    def _evidence_chars(self, references: list[Reference]) -> int:
        shown = self._evidence.lines.items()
        lines = (self._corpus.lines(path)[n - 1] for path, numbers in shown for n in numbers)
        cited = (
            c.text for reference in references for c in reference.citations if c.kind != "lines"
        )
        return sum(len(text.strip()) for text in (*lines, *cited))

    async def _ask_model(
        self, batches: list[Batch], tokens: int, findings: dict[Statement, list[Finding]]
    ) -> Usage:
        calls = []
        for batch in batches:
            request = request_for(batch, self._question)
            cost = estimate_tokens(request.system + request.messages[0].content)
            if cost + request.max_tokens <= tokens:
                tokens -= cost + request.max_tokens
                calls.append(self._check(batch, request, findings))
            else:
                for check in batch.checks:
                    findings[check.statement].append(("unchecked", "the token budget ran out"))
        return sum(await asyncio.gather(*calls), Usage())

    async def _check(
        self, batch: Batch, request: Request, findings: dict[Statement, list[Finding]]
    ) -> Usage:
        reply, trouble = Reply("", "empty", Usage()), "the judging model's reply was unreadable"
        try:
            async with self._slots:
                reply = await whole_reply(self._model, request)
        except ModelError as error:
            trouble = str(error).rstrip(".")
        rulings = read_rulings(reply.text)
        for number, check in enumerate(batch.checks, 1):
            ruling = rulings.get(number)
            finding: Finding = (ruling.status, ruling.reason) if ruling else ("unchecked", trouble)
            findings[check.statement].append(finding)
        return reply.usage

    def _claim(self, statement: Statement, findings: list[Finding]) -> Claim:
        status, reason = min(findings, key=lambda finding: _PRECEDENCE.index(finding[0]))
        if status == "supported" and not statement.citations:
            status, reason = "unsupported", "It cites no source."
        elif status == "no_fact" and not statement.borrowed:
            status, reason = "unsupported", "The judge did not confirm it."
        if status != "unchecked":
            self._settled[statement.text, statement.citations] = status, reason
        labels = tuple(citation.label for citation in statement.citations)
        return Claim(text=statement.text, citations=labels, status=status, reason=reason)
