"""NDCG@10 on a search benchmark in semble's format, by repository and language.

    python eval/search.py DATA CHECKOUTS [--full] [--only NAME ...]

DATA holds `repos.json` and a file of queries for each repository. CHECKOUTS holds a clone of each,
by name. Vectors of an earlier `--full` run make the regime `full`, so give it its own SLEUTH_HOME.
"""

import argparse
import asyncio
import json
import sys
from collections import defaultdict
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from sleuth import Sleuth
from sleuth.evaluation.checkouts import find_code
from sleuth.evaluation.questions import read_questions
from sleuth.evaluation.runner import Options, evaluate
from sleuth.runs.services import Services
from sleuth.settings import load_settings


def measure(queries: Path, checkouts: Path, *, full: bool) -> tuple[float, list[str]]:
    settings = load_settings()
    if full:
        origin = read_questions(queries)[0][0].origin
        Sleuth(find_code(origin, settings.home, None, checkouts)).index(embed=True)
    options = Options(arms=["search"], checkouts=checkouts, use_model=False, concurrency=1)
    with TemporaryDirectory() as out:
        summary = asyncio.run(evaluate(queries, Path(out), Services(settings), options))
    for note in summary.notes:
        print(note, file=sys.stderr)
    return summary.arms["search"].metrics["ndcg"].mean, list(summary.regimes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("checkouts", type=Path)
    parser.add_argument("--full", action="store_true", help="embed every scope first")
    parser.add_argument("--only", nargs="+", metavar="NAME")
    args = parser.parse_args()

    scores: dict[str, list[tuple[float, float]]] = defaultdict(list)
    print(f"{'':12}{'Sleuth':>8}{'semble':>8}")
    for repository in json.loads((args.data / "repos.json").read_text(encoding="utf-8")):
        name, peer = repository["name"], repository["semble_ndcg10"]
        if not args.only or name in args.only:
            score, regimes = measure(args.data / f"{name}.json", args.checkouts, full=args.full)
            scores[repository["language"]].append((score, peer))
            print(f"{name:12}{score:8.3f}{peer:8.3f}  {', '.join(regimes)}", flush=True)
    print()
    everything = [pair for pairs in scores.values() for pair in pairs]
    for language, pairs in [*sorted(scores.items()), ("all", everything)]:
        ours, theirs = map(fmean, zip(*pairs, strict=True))
        print(f"{language:12}{ours:8.3f}{theirs:8.3f}{ours - theirs:+8.3f}")


if __name__ == "__main__":
    main()
