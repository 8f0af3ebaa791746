"""Judges an answer: citations and names in code, then each claim in its context by a model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sleuth.judge import rules
from sleuth.judge.batches import Check
from sleuth.judge.checking import Text
from sleuth.judge.citations import Verifier
from sleuth.judge.corrections import adds_to, edited, edits_for, moved, narrowings, overlaps
from sleuth.judge.examiner import Examiner, Finding, verdict_of
from sleuth.judge.finder import Finder
from sleuth.judge.names import Names
from sleuth.judge.statements import Statement, split_statements
from sleuth.judge.transcript import Transcript
from sleuth.judge.verdict import Citation, Verdict
from sleuth.llm.protocol import Model
from sleuth.llm.usage import Usage
from sleuth.query.clipping import clip
from sleuth.query.corpus import Corpus
from sleuth.query.evidence import Evidence
from sleuth.threads import in_thread
from sleuth.words import words

MIN_EVIDENCE_CHARS = 10


@dataclass(frozen=True, slots=True)
class Judgement:
    answer: str
    """With its citations corrected."""
    citations: list[Citation]
    marks: list[tuple[int, str]]
    """Where in the answer something failed, and how."""
    corrections: list[str]
    """A sentence for each correction."""
    verdict: Verdict
    usage: Usage


class Judge:
    """Serves one question. A claim that a repair leaves unchanged keeps its finding."""

    def __init__(self, model: Model, question: str, corpus: Corpus, evidence: Evidence) -> None:
        self._model = model
        self._question = question
        self._corpus = corpus
        self._evidence = evidence
        self._settled: dict[tuple[str, str, tuple[Citation, ...]], Finding] = {}

    async def judge(
        self, answer: str, tokens: int, transcript: Transcript | None = None
    ) -> Judgement:
        """Spend at most `tokens`. The claims that they do not reach are left unchecked.

        The judge reads the sources in the `transcript`, where that is cheaper than sending them.
        """
        text, notes = await in_thread(self._verify, answer)
        checks, names, findings = await in_thread(self._check_in_code, text)
        finder = Finder(self._corpus, self._evidence)
        examiner = Examiner(self._model, self._corpus, finder, names, transcript)
        open_ones = [check for check in checks if check.statement not in findings]
        findings |= await examiner.examine(text, open_ones, tokens)
        cites = any(cited.verified for each in text.references for cited in each.citations)
        for statement, finding in findings.items():
            if finding.status == "supported" and not (cites or finding.proof):
                findings[statement] = Finding("unsupported", rules.NO_SOURCE)
            elif finding.status != "unchecked":
                self._settled[_key(statement)] = finding
        judgement = _judgement(text, checks, findings, examiner.usage)
        return replace(judgement, corrections=[*notes, *judgement.corrections])

    def _verify(self, answer: str) -> tuple[Text, list[str]]:
        """With its ranges narrowed to what was shown, and a note on each of those."""
        verifier = Verifier(self._corpus, self._evidence)
        references = verifier.references(answer)
        edits, notes = narrowings(references, verifier)
        if edits:
            answer = edited(answer, edits)
            references = verifier.references(answer)
        return Text(self._question, answer, tuple(references)), notes

    def _check_in_code(self, text: Text) -> tuple[list[Check], Names, dict[Statement, Finding]]:
        corpus, evidence = self._corpus, self._evidence
        answer, references = text.answer, list(text.references)
        statements = split_statements(answer, references) or [Statement(answer, 0, len(answer))]
        shown = [corpus.lines(path)[n - 1] for path, ns in evidence.lines.items() for n in ns]
        shown += [c.text for each in references for c in each.citations if c.kind != "lines"]
        names = Names(corpus, "\n".join([self._question, *shown, *evidence.commits.values()]))
        is_thin = sum(len(line.strip()) for line in shown) < MIN_EVIDENCE_CHARS

        findings = {}
        for statement in statements:
            if settled := self._settled.get(_key(statement)):
                findings[statement] = settled
            elif not (statement.borrowed or any(c.verified for c in statement.citations)):
                findings[statement] = Finding("unsupported", "What it cites was never shown.")
            elif reason := rules.false_total(statement, evidence):
                findings[statement] = Finding("unsupported", reason)
            elif is_thin:
                findings[statement] = Finding("unchecked", "there is no evidence to check against")
        cited_words = {word for each in statements if each.citations for word in words(each.words)}
        checks = [
            Check(
                each,
                absent=() if each.is_general else tuple(names.unknown(each)),
                needs_proof=rules.stands_alone(each, cited_words),
            )
            for each in statements
        ]
        return checks, names, findings


def _judgement(
    text: Text, checks: Sequence[Check], findings: dict[Statement, Finding], usage: Usage
) -> Judgement:
    statements = [check.statement for check in checks]
    anywhere = [cited for each in text.references for cited in each.citations if cited.verified]
    proofs = {  # a claim with no citation of its own may share any that the answer has
        each: proof
        for each in statements
        if (proof := findings[each].proof)
        and (each.is_general or not each.borrowed or adds_to(proof, anywhere))
    }
    edits = edits_for(statements, proofs)
    answer = edited(text.answer, edits)
    verdict = verdict_of(text, checks, findings)

    marks, claims = [], []
    for reference in text.references:
        if reference.form != "comment" and not all(c.verified for c in reference.citations):
            marks.append((moved(reference.end, edits), "unverified citation"))
    for statement, claim in zip(statements, verdict.claims, strict=True):
        start, end = moved(statement.start, edits), moved(statement.end, edits)
        labels = claim.citations
        if findings[statement].proof and statement not in proofs:
            proof = findings[statement].proof
            labels = tuple(dict.fromkeys(c.label for c in anywhere if overlaps(c, proof)))
        claims.append(claim.model_copy(update={"text": answer[start:end], "citations": labels}))
        in_code = (c for r in statement.references if r.form == "comment" for c in r.citations)
        if not statement.borrowed and not all(cited.verified for cited in in_code):
            marks.append((end, "unverified citation"))
        if claim.failed:
            marks.append((end, claim.status))

    replaced = {edit.end for edit in edits if edit.end > edit.start}
    placed = [(r.start, c) for r in text.references if r.end not in replaced for c in r.citations]
    placed += [
        (statement.end - 1, cited)
        for statement, proof in proofs.items()
        for cited in proof
        if f"[{cited.label}]" in answer
    ]
    citations = {cited.label: cited for _, cited in sorted(placed, key=lambda pair: pair[0])}
    corrections = [
        f"The judge corrected the citation of “{clip(' '.join(statement.words.split()), 60)}” "
        f"to {', '.join(cited.label for cited in proof)}."
        for statement, proof in proofs.items()
    ]
    verdict = verdict.model_copy(update={"claims": tuple(claims)})
    return Judgement(answer, list(citations.values()), marks, corrections, verdict, usage)


def _key(statement: Statement) -> tuple[str, str, tuple[Citation, ...]]:
    return statement.text, statement.context, statement.citations
