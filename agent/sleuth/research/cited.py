"""Ranks the scopes that an answer cites by how much of it rests on each."""

import re
from collections import Counter
from collections.abc import Sequence

from sleuth.graph import Scope
from sleuth.judge.verdict import Citation
from sleuth.query.corpus import Corpus

_LATENESS = 6
"""An answer leads with what matters, so a scope first cited at its end counts this much less."""


def cited_scopes(answer: str, citations: Sequence[Citation], corpus: Corpus) -> dict[Scope, float]:
    """A scope weighs more for each cited line, each citation and each time that it is named."""
    lines: Counter[Scope] = Counter()
    shares: dict[Scope, float] = {}
    first: dict[Scope, float] = {}
    for cited in citations:
        if not (cited.verified and cited.file and cited.start_line and cited.end_line):
            continue
        texts = corpus.lines(cited.file)[cited.start_line - 1 : cited.end_line]
        numbers = (n for n, text in enumerate(texts, cited.start_line) if text.strip())
        owners = Counter(corpus.owner(cited.file, number) for number in numbers)
        lines += owners
        for scope, count in owners.items():
            shares[scope] = shares.get(scope, 0) + count / owners.total()
            first.setdefault(scope, max(0, answer.find(cited.label)) / len(answer))
    prose = re.sub(r"\[[^\[\]]*:\d[^\[\]]*\]", "", answer)
    names = Counter(re.findall(r"\w+", prose))
    weights = {s: (1 + n) * (1 + shares[s]) * (1 + names[s.name]) for s, n in lines.items()}
    return {scope: weight / _LATENESS ** first[scope] for scope, weight in weights.items()}
