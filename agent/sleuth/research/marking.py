"""Marks in the answer what the judge did not accept."""

import re

from sleuth.judge.judge import Judgement

_MARK = re.compile(r"\s*\*\*\(⚠ [a-z ]+\)\*\*")


def unmarked(answer: str) -> str:
    return _MARK.sub("", answer)


def marked(judgement: Judgement) -> str:
    answer = judgement.answer
    labels: list[tuple[int, str]] = []
    for reference in judgement.references:
        if not all(citation.verified for citation in reference.citations):
            labels.append((reference.end, "unverified citation"))
    for statement, claim in zip(judgement.statements, judgement.verdict.claims, strict=True):
        if claim.failed:
            labels.append((statement.end, claim.status))
    for at, label in sorted(labels, key=lambda item: item[0])[::-1]:
        before = answer[:at]
        if before.endswith("|"):  # stay inside a table's last cell
            before = before[:-1].rstrip()
        gap = "\n\n" if before.endswith(("```", "~~~")) else " "
        answer = f"{before}{gap}**(⚠ {label})**{answer[len(before) :]}"
    return answer
