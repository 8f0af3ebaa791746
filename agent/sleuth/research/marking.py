"""Marks in the answer what the judge did not accept."""

import re

from sleuth.judge.judge import Judgement

_MARK = re.compile(r"\s*\*\*\(⚠ [a-z ]+\)\*\*")


def unmarked(answer: str) -> str:
    return _MARK.sub("", answer)


def marked(judgement: Judgement) -> str:
    answer = judgement.answer
    for at, label in sorted(judgement.marks, key=lambda item: item[0])[::-1]:
        before = answer[:at]
        if before.endswith("|"):  # stay inside a table's last cell
            before = before[:-1].rstrip()
        gap = "\n\n" if before.endswith(("```", "~~~")) else " "
        answer = f"{before}{gap}**(⚠ {label})**{answer[len(before) :]}"
    return answer
