"""Compares the two stores on real repositories: their results, and their times in one run.

    SLEUTH_STORE_URL=bolt://... SLEUTH_STORE_PASSWORD=... python eval/stores/compare.py FOLDER...

Each folder is copied, published under a tenant of its own, and removed afterwards. Embeddings are
off. The exit status is 1 if any graph result differs.
"""

import os
import shutil
import sys
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import cast

from sleuth.graph import Scope
from sleuth.query.export import export
from sleuth.query.host import QueryHost
from sleuth.query.plans import REQUEST, Lookup
from sleuth.settings import load_settings
from sleuth.store.protocol import EVERYTHING, Selection, Snapshot
from sleuth.words import words
from sleuth.workspace.published import remove_stored
from sleuth.workspace.workspace import Workspace

TARGETS = 20
REPEATS = 3

Query = Callable[[Snapshot], object]


def look_up(snapshot: Snapshot, **request: object) -> object:
    receipt = QueryHost(snapshot).look_up(cast(Lookup, REQUEST.validate_python(request)))
    return receipt.total, receipt.rows, receipt.notes


def walk(step: str, start: Scope, depth: int) -> Query:
    steps = [{"step": step, "depth": depth}]
    return partial(look_up, op="scopes", plan={"start": [start.id], "steps": steps})


def best_matches(snapshot: Snapshot, about: Scope) -> list[str]:
    terms = words(f"{about.name} {about.docstring}")[:8]
    return [scope.id for scope, _ in snapshot.match(terms, EVERYTHING, 300)[:10]]


def targets(snapshot: Snapshot) -> tuple[list[Scope], list[Scope]]:
    """The most used functions, and an even spread of all those that are used."""
    functions = snapshot.find(Selection(kinds=("function", "method"), is_test=False))
    uses = snapshot.in_degrees([scope.id for scope in functions])
    used = sorted((scope for scope in functions if scope.id in uses), key=lambda s: -uses[s.id])
    return used[:TARGETS], used[:: max(1, len(used) // TARGETS)][:TARGETS]


def queries(snapshot: Snapshot) -> dict[str, list[Query]]:
    central, spread = targets(snapshot)
    return {
        "callers, 3 hops, most used": [walk("callers", scope, 3) for scope in central],
        "callers, 3 hops, spread": [walk("callers", scope, 3) for scope in spread],
        "callees, 3 hops, spread": [walk("callees", scope, 3) for scope in spread],
        "grep": [partial(look_up, op="grep", pattern=scope.name) for scope in spread[:5]],
        "overview": [partial(look_up, op="overview")],
    }


def timed(work: Callable[[], object]) -> tuple[float, object]:
    began = perf_counter()
    result = work()
    return perf_counter() - began, result


def print_row(name: str, sqlite: float, neo4j: float, results: str = "") -> None:
    times = f"{sqlite * 1000:,.1f} | {neo4j * 1000:,.1f} | {neo4j / sqlite:.1f}"
    print(f"| {name} | {times} | {results} |", flush=True)


def compare(name: str, asked: list[Query], snapshots: list[Snapshot], repeats: int) -> bool:
    """The stores take turns. A time is the mean over the queries of each one's median."""
    same, times = 0, []
    for query in asked:
        runs = [[timed(partial(query, each)) for each in snapshots] for _ in range(repeats)]
        same += runs[0][0][1] == runs[0][1][1]
        times.append([median(run[store][0] for run in runs) for store in (0, 1)])
    sqlite, neo4j = map(mean, zip(*times, strict=True))
    print_row(name, sqlite, neo4j, f"{same} of {len(asked)} equal")
    return same == len(asked)


def compare_reading(workspaces: list[Workspace]) -> bool:
    with ExitStack() as stack:
        snapshots = [stack.enter_context(each.view()).snapshot for each in workspaces]
        agree = [
            compare(name, asked, snapshots, REPEATS)
            for name, asked in queries(snapshots[0]).items()
        ]
        agree.append(compare("export", [lambda each: list(export(each))], snapshots, 1))
        searches: list[Query] = [partial(best_matches, about=s) for s in targets(snapshots[0])[1]]
        compare("word search, top 10", searches, snapshots, REPEATS)
        sizes = snapshots[0].summary()
        print(f"\n{sizes.files:,} files, {sizes.scopes:,} scopes, {sizes.edges:,} edges")
    return all(agree)


def measure(folder: Path, scratch: Path) -> bool:
    copy = shutil.copytree(folder, scratch / folder.name, symlinks=True)
    own = {"embedding_model": "none", "tenant": f"benchmark-{os.urandom(4).hex()}"}
    local = Workspace(copy, load_settings(home=scratch / "sqlite", store_url="", **own))
    shared = Workspace(copy, load_settings(home=scratch / "neo4j", **own))
    if shared.shared is None:
        sys.exit("Set SLEUTH_STORE_URL and SLEUTH_STORE_PASSWORD.")

    def refresh_both(name: str) -> None:
        sqlite, neo4j = (timed(partial(each.read, id))[0] for each in (local, shared))
        print_row(name, sqlite, neo4j)

    print(f"\n| {folder.name} | SQLite, ms | Neo4j, ms | Ratio | Results |\n|---|--:|--:|--:|---|")
    try:
        refresh_both("first index")
        edited = copy / local.read(lambda view: targets(view.snapshot)[0][0].file)
        edited.write_bytes(b"\n" + edited.read_bytes())
        refresh_both("after a line is added")
        refresh_both("with no change")
        return compare_reading([local, shared])
    finally:
        remove_stored(shared.shared.name, shared.settings)


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    agree = []
    for folder in sys.argv[1:]:
        with TemporaryDirectory() as scratch:
            agree.append(measure(Path(folder).resolve(), Path(scratch)))
    sys.exit(not all(agree))


if __name__ == "__main__":
    main()
