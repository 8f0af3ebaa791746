"""How many seeded faults the tests that `sleuth impact` picks still catch.

    python -m eval.impact CHECKOUT PYTHON --source src --failures failures.json

PYTHON has pytest, and CHECKOUT installed as editable. Each fault makes one function return None
at once. The whole suite runs once a fault, and its failures are kept in the file, so that a
second run only asks `impact` again. The checkout is edited and restored, so give it a spare one.
"""

import argparse
import ast
import json
import os
import random
import re
import statistics
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

EVERY_TEST = "*"
_SUITE_SECONDS = 180


class Fault(NamedTuple):
    file: str
    name: str
    line: int
    indent: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line} {self.name}"


def faults(root: Path, source: str) -> Iterator[Fault]:
    for path in sorted((root / source).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                continue
            body = node.body[1:] if ast.get_docstring(node) else node.body
            if not body or ast.unparse(body[0]) in ("...", "pass") or body[0].lineno == node.lineno:
                continue
            line = min(part.lineno for part in (body[0], *getattr(body[0], "decorator_list", ())))
            yield Fault(path.relative_to(root).as_posix(), node.name, line, body[0].col_offset)


@contextmanager
def broken(root: Path, fault: Fault) -> Iterator[None]:
    path = root / fault.file
    whole = path.read_bytes()
    lines = whole.split(b"\n")
    lines.insert(fault.line - 1, b" " * fault.indent + b"return")
    path.write_bytes(b"\n".join(lines))
    try:
        yield
    finally:
        path.write_bytes(whole)


def pytest(root: Path, python: str, *options: str) -> subprocess.CompletedProcess[str]:
    command = [python, "-m", "pytest", "-q", "-p", "no:cacheprovider", *options]
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    return subprocess.run(
        command, cwd=root, env=environment, capture_output=True, text=True, timeout=_SUITE_SECONDS
    )


def failures(root: Path, python: str) -> set[str]:
    """Node ids without their parameters. A suite that hangs tells nothing, so none."""
    try:
        run = pytest(root, python, "--tb=no", "-rfE", "--continue-on-collection-errors")
    except subprocess.TimeoutExpired:
        return set()
    found = set(re.findall(r"^(?:FAILED|ERROR) ([^\s\[]+)", run.stdout, re.MULTILINE))
    return found if found or run.returncode == 0 else {EVERY_TEST}


def covers(picked: set[str], test: str) -> bool:
    parts = test.split("::")
    return any("::".join(parts[:length]) in picked for length in range(1, len(parts) + 1))


def catches(picked: set[str], failed: set[str]) -> bool:
    """A file that cannot be collected fails whichever of its tests is asked for."""
    files = {test.partition("::")[0] for test in picked}
    if EVERY_TEST in failed:
        return bool(picked)
    return any(covers(picked, test) or test in files for test in failed)


def report(
    root: Path, suite: list[str], caught: dict[Fault, set[str]], coverage: Path | None
) -> None:
    from sleuth.settings import load_settings
    from sleuth.workspace.impact import impact
    from sleuth.workspace.workspace import Workspace

    workspace = Workspace(root, load_settings())
    results: dict[str, list[tuple[bool, float]]] = {}
    for fault, failed in caught.items():
        with broken(root, fault):
            found = impact(workspace, coverage=coverage, exhaustive=True)
        ids = [re.sub(r"(?<=\w)\.(?=\w+$)(?!py$)", "::", test.id) for test in found.tests]
        choices = {"tests": ids, "their files": found.test_paths(), "the nearest 20": ids[:20]}
        for name, picked in choices.items():
            share = sum(covers(set(picked), test) for test in suite) / len(suite)
            results.setdefault(name, []).append((catches(set(picked), failed), share))
        if not results["tests"][-1][0]:
            print(f"missed {fault}: {min(failed)}")
    for name, rows in results.items():
        hits, shares = zip(*rows, strict=True)
        print(
            f"{name}: {sum(hits)} of {len(hits)} caught; of {len(suite)} tests, "
            f"{statistics.mean(shares):.0%} on average, median {statistics.median(shares):.0%}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("python")
    parser.add_argument("--source", default="src")
    parser.add_argument("--failures", type=Path, required=True)
    parser.add_argument("--coverage", type=Path, help="a coverage.py file with test contexts")
    parser.add_argument("--count", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    root = given.checkout.resolve()
    known = json.loads(given.failures.read_text()) if given.failures.exists() else {}
    if not known:
        listed = pytest(root, given.python, "--collect-only").stdout.splitlines()
        known["suite"] = [line.partition("[")[0] for line in listed if "::" in line]
        known["failing anyway"] = sorted(failures(root, given.python))
    chosen = random.Random(given.seed).sample(list(faults(root, given.source)), given.count)
    for fault in chosen:
        if str(fault) not in known:
            with broken(root, fault):
                failed = failures(root, given.python) - set(known["failing anyway"])
            known[str(fault)] = sorted(failed)
            given.failures.write_text(json.dumps(known))
    caught = {fault: set(known[str(fault)]) for fault in chosen if known[str(fault)]}
    print(f"The whole suite catches {len(caught)} of {len(chosen)} faults.")
    report(root, known["suite"], caught, given.coverage)


if __name__ == "__main__":
    main()
