"""Compares the graph with a trace of a Python project's test suite, made by `trace_calls.py`.

A call counts if both ends are named functions outside the tests. The graph holds it if it has an
edge between them, of any kind: reading a property runs it. `tests()` is judged for each function
that some test runs, and the figures are means over those functions.
"""

import argparse
import json
from collections import Counter
from pathlib import Path
from random import Random
from statistics import mean
from tempfile import TemporaryDirectory

from sleuth import Sleuth
from sleuth.graph import Scope
from sleuth.index.version import CONTENT_VERSION
from sleuth.query.bounds import Deadline
from sleuth.query.rows import Notes
from sleuth.query.tested import tests_reaching
from sleuth.store.protocol import Selection, Snapshot
from sleuth.store.sqlite.store import SqliteStore

Place = tuple[str, int, str]


class Functions:
    """Finds the scope of a traced function. A lambda or a comprehension has that around it."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._by_file: dict[str, list[Scope]] = {}
        for scope in snapshot.find(Selection(kinds=("function", "method"))):
            self._by_file.setdefault(scope.file, []).append(scope)

    def around(self, place: Place) -> Scope | None:
        scopes = reversed(self._by_file.get(place[0], []))
        return next((s for s in scopes if s.start_line <= place[1] <= s.end_line), None)

    def named(self, place: Place) -> Scope | None:
        scope = self.around(place)
        return scope if scope and scope.name == place[2] else None


def score_calls(snapshot: Snapshot, calls: list[tuple[Place, Place]], examples: int) -> None:
    functions = Functions(snapshot)
    ends = ((functions.around(caller), functions.named(callee)) for caller, callee in calls)
    real = {(a.id, b.id) for a, b in ends if a and b and not a.is_test and not b.is_test}
    edges = list(snapshot.all_edges())
    missed = real - {(edge.source, edge.target) for edge in edges}
    print(f"{len(real)} executed calls: the graph holds {1 - len(missed) / len(real):.3f}")
    ran = {end for call in real for end in call}
    for certainty in ("resolved", "dispatch"):
        pairs = {
            (e.source, e.target) for e in edges if (e.kind, e.certainty) == ("calls", certainty)
        }
        if pairs := {pair for pair in pairs if ran.issuperset(pair)}:
            share = len(pairs & real) / len(pairs)
            print(
                f"  of {len(pairs)} {certainty} calls between functions that ran, {share:.3f} ran"
            )
    callers = dict(sorted((target, source) for source, target in missed))
    for target, count in Counter(target for _, target in sorted(missed)).most_common(examples):
        print(f"  {count} to {target}, as from {callers[target]}")


def score_tests(snapshot: Snapshot, tests: list[tuple[Place, list[Place]]], sample: int) -> None:
    functions = Functions(snapshot)
    run_by: dict[Scope, set[str]] = {}
    for place, ran in tests:
        if test := functions.named(place):
            for scope in filter(None, map(functions.named, ran)):
                if not scope.is_test:
                    run_by.setdefault(scope, set()).add(test.id)
    traced = {test for real in run_by.values() for test in real}
    if 0 < sample < len(run_by):
        chosen = Random(0).sample(sorted(run_by, key=lambda scope: scope.id), sample)
        run_by = {scope: run_by[scope] for scope in chosen}
    recalls, precisions = [], []
    for scope, real in run_by.items():
        reached = tests_reaching(snapshot, [scope], Deadline(60), Notes())
        found = {row.scope.id for row in reached} & traced
        recalls.append(len(found & real) / len(real))
        if found:
            precisions.append(len(found & real) / len(found))
    figures = f"recall {mean(recalls):.3f}, precision {mean(precisions):.3f}"
    print(f"tests() of {len(run_by)} functions: {figures}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("trace", type=Path)
    parser.add_argument("--examples", type=int, default=0, help="list the commonest misses")
    parser.add_argument("--calls-only", action="store_true", help="do not judge tests()")
    parser.add_argument("--sample", type=int, default=0, help="judge tests() on so many functions")
    arguments = parser.parse_args()
    trace = json.loads(arguments.trace.read_text())
    if not trace["calls"]:
        parser.error(f"{arguments.trace} holds no call: did the tests run?")
    with TemporaryDirectory() as home:
        Sleuth(arguments.checkout, home=Path(home)).index()
        folder = next(Path(home).rglob("????????????????.sqlite")).parent
        with SqliteStore(folder, CONTENT_VERSION).snapshot() as snapshot:
            score_calls(snapshot, trace["calls"], arguments.examples)
            if not arguments.calls_only:
                score_tests(snapshot, trace["tests"], arguments.sample)


if __name__ == "__main__":
    main()
