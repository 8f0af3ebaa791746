"""Resolved calls on the micro-benchmark of PyCG (github.com/vitsalis/PyCG, Salis et al. 2021).

Each case is indexed alone. A pair of caller and callee is judged if the case defines the callee
with `def`, so builtins and lambdas are left out.
"""

import argparse
import ast
import json
import os
import shutil
import sqlite3
import subprocess
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from eval.graph.scoring import Tally, graph_of

Pairs = set[tuple[str, str]]

_PEER_OFFLINE = {
    "CODEGRAPH_TELEMETRY": "0",
    "CODEGRAPH_NO_UPDATE_CHECK": "1",
    "CODEGRAPH_NO_DOWNLOAD": "1",
    "CODEGRAPH_NO_DAEMON": "1",
}
_PEER_CALLS = """
    SELECT s.file_path, s.kind, s.qualified_name, t.file_path, t.kind, t.qualified_name
    FROM edges e JOIN nodes s ON s.id = e.source JOIN nodes t ON t.id = e.target
    WHERE e.kind IN ('calls', 'instantiates')"""


def dotted(file: str, *names: str) -> str:
    module = file.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    return ".".join((module, *names))


def functions_of(case: Path) -> set[str]:
    def inside(node: ast.AST, prefix: str) -> Iterator[str]:
        for child in ast.iter_child_nodes(node):
            is_function = isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef)
            is_named = is_function or isinstance(child, ast.ClassDef)
            name = f"{prefix}.{vars(child)['name']}" if is_named else prefix
            if is_function:
                yield name
            yield from inside(child, name)

    return {
        name
        for path in case.rglob("*.py")
        for name in inside(ast.parse(path.read_bytes()), dotted(path.relative_to(case).as_posix()))
    }


def sleuth_calls(case: Path) -> Pairs:
    return {(a.qualified_name, b.qualified_name) for a, b, _ in graph_of(case).calls}


def peer_calls(program: Path, case: Path) -> Pairs:
    """In fairness, a variable's calls count as its module's, and a class as its `__init__`."""
    command: list[str | Path] = [program, "init", "-y", "."]
    subprocess.run(
        command, cwd=case, env=os.environ | _PEER_OFFLINE, check=True, capture_output=True
    )
    with closing(sqlite3.connect(next(case.glob(".codegraph/*.db")))) as database:
        rows = database.execute(_PEER_CALLS).fetchall()

    def name(file: str, kind: str, qualified: str) -> str:
        names = qualified.split("::")
        return dotted(file, *(names if kind in ("function", "method", "class") else names[:-1]))

    return {
        (name(*row[:3]), name(*row[3:]) + (".__init__" if row[4] == "class" else ""))
        for row in rows
    }


def judge(cases: list[Path], calls_of: Callable[[Path], Pairs]) -> tuple[Tally, Tally]:
    precision, recall = Tally(), Tally()
    for case in cases:
        functions = functions_of(case)
        graph = json.loads((case / "callgraph.json").read_bytes())
        expected = {(a, b) for a, callees in graph.items() for b in callees if b in functions}
        with TemporaryDirectory() as folder:
            copy = shutil.copytree(case, Path(folder) / "case")
            found = {(a, b) for a, b in calls_of(copy) if b in functions}
        for tally, pairs, others in ((precision, found, expected), (recall, expected, found)):
            for pair in sorted(pairs):
                tally.add(pair in others, " -> ".join(pair), f"{case.parent.name}/{case.name}", 0)
    return precision, recall


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--codegraph", type=Path, help="the peer's program, to score it too")
    parser.add_argument("--examples", action="store_true", help="list each difference")
    arguments = parser.parse_args()
    expected = arguments.checkout.glob("micro-benchmark/snippets/*/*/callgraph.json")
    cases = sorted(path.parent for path in expected)
    if not cases:
        parser.error(f"{arguments.checkout} is not a checkout of PyCG")
    tools: dict[str, Callable[[Path], Pairs]] = {"Sleuth": sleuth_calls}
    if arguments.codegraph:
        tools["CodeGraph"] = partial(peer_calls, arguments.codegraph.absolute())
    for tool, calls_of in tools.items():
        precision, recall = judge(cases, calls_of)
        print(f"{tool}, {len(cases)} cases: precision {precision}, recall {recall}", flush=True)
        for label, tally in (("extra", precision), ("missed", recall)):
            for pair, case, _ in tally.wrong if arguments.examples else ():
                print(f"  {label} {case}: {pair}")


if __name__ == "__main__":
    main()
