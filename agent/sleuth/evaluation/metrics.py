"""Retrieval metrics against gold files and symbols."""

import math
import re
from collections.abc import Collection, Sequence

from sleuth.evaluation.questions import Question, Target
from sleuth.research.result import ContextScope

_PATH = re.compile(r"[\w./-]+\.[A-Za-z]\w*")
_ABSOLUTE = re.compile(r"(?:[A-Za-z]:|~)?/")


def gold_targets(question: Question, files: Collection[str]) -> list[Target]:
    """The set's own; else the paths that the reference names and that match exactly one file.

    Paths come out relative to the indexed folder.
    """

    def matching(path: str) -> list[str]:
        if _ABSOLUTE.match(path):  # perhaps on another machine: its longest ending that is a file
            endings = (path[slash.end() :] for slash in re.finditer("/", path))
            return [ending for ending in endings if ending in files][:1]
        path = path.removeprefix("./").removeprefix(f"{question.origin.folder}/")
        return [path] if path in files else [f for f in files if f.endswith(f"/{path}")]

    if not question.targets:
        named = (matching(path) for path in _PATH.findall(question.answer or ""))
        return list(dict.fromkeys(Target(path=found[0]) for found in named if len(found) == 1))
    targets = []
    for target in question.targets:
        found = matching(target.path) if target.path else []
        targets.append(target.model_copy(update={"path": found[0]}) if len(found) == 1 else target)
    return targets


def retrieval_metrics(
    hits: Sequence[ContextScope], targets: Sequence[Target], k: int
) -> dict[str, float]:
    """A target ranks at its first hit; further hits on it only use up places."""
    if not targets:
        return {}
    ranks = [next((at for at, h in enumerate(hits) if _is_hit(h, t)), math.inf) for t in targets]
    gain = sum(1 / math.log2(rank + 2) for rank in set(ranks) if rank < 10)
    ideal = sum(1 / math.log2(rank + 2) for rank in range(min(10, len(targets))))
    on_gold = [any(_is_hit(hit, target) for target in targets) for hit in hits[:k]]
    return {
        "ndcg": gain / ideal,
        "coverage": sum(rank < k for rank in ranks) / len(targets),
        "precision": sum(on_gold) / len(on_gold) if on_gold else 0.0,
    }


def _is_hit(hit: ContextScope, target: Target) -> bool:
    if target.symbol:
        return f".{hit.qualified_name}".endswith(f".{target.symbol}")
    start, end = target.start_line or 0, target.end_line or math.inf
    return hit.file == target.path and hit.start_line <= end and hit.end_line >= start
