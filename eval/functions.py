"""The share of gold functions among the opening query's ten best scopes.

    python eval/functions.py QUESTIONS [--checkouts CHECKOUTS]

QUESTIONS is a set with reference answers, as `sleuth eval` takes it. A gold function has a name
with an underscore that the answer uses and the question does not, and that exactly one function
outside the tests bears. Questions with none are left out.
"""

import argparse
import re
from functools import cache
from pathlib import Path
from statistics import fmean

from sleuth.evaluation.checkouts import find_code
from sleuth.evaluation.questions import Question, read_questions
from sleuth.judge.relevance import Relevance
from sleuth.research.background import Background
from sleuth.research.budget import Budget
from sleuth.settings import load_settings
from sleuth.store.protocol import Selection, Snapshot
from sleuth.workspace.workspace import Workspace


def gold_functions(question: Question, snapshot: Snapshot) -> set[str]:
    names = set(re.findall(r"\w*_\w*", question.answer or ""))
    names -= set(re.findall(r"\w+", question.text))
    found = snapshot.find(Selection(names=names, kinds=("function", "method"), is_test=False))
    borne = [scope.name for scope in found]
    return {scope.id for scope in found if borne.count(scope.name) == 1}


def measure(question: Question, workspace: Workspace) -> tuple[int, int]:
    """How many gold functions were found, and how many there are."""
    with workspace.view() as view:
        if not (gold := gold_functions(question, view.snapshot)):
            return 0, 0
        host = workspace.host(view)
        Background().open(host, question.text)
        host.take(Budget(50_000, 200_000).opening_chars, "", Relevance(question.text))
        return len(gold & {found.scope.id for found in host.evidence.context()[:10]}), len(gold)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("questions", type=Path)
    parser.add_argument("--checkouts", type=Path)
    args = parser.parse_args()

    settings = load_settings()
    workspace = cache(
        lambda origin: Workspace(find_code(origin, settings.home, None, args.checkouts), settings)
    )
    counts = [measure(one, workspace(one.origin)) for one in read_questions(args.questions)[0]]
    found, gold = zip(*(pair for pair in counts if pair[1]), strict=True)
    mean = fmean(some / every for some, every in zip(found, gold, strict=True))
    print(f"{len(gold)} questions: {mean:.3f} a question; {sum(found)} of {sum(gold)} in all")


if __name__ == "__main__":
    main()
