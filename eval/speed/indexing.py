"""Times `sleuth index` and CodeGraph on copies of one corpus, in one run. Linux only.

    python eval/speed/indexing.py CORPUS CODEGRAPH [--copies 10]

Every figure is of the whole command, start-up included. The tools take turns, so that a change in
the machine's load reaches both.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import median

from sleuth.resources import is_compiled

PEER_ENVIRONMENT = {
    "CODEGRAPH_TELEMETRY": "0",
    "CODEGRAPH_NO_UPDATE_CHECK": "1",
    "CODEGRAPH_NO_DOWNLOAD": "1",
    "CODEGRAPH_NO_DAEMON": "1",
}
SAMPLE_SECONDS = 0.05
BRANCH_FILES = 10
SETTLE_SECONDS = 2.1
"""Sleuth may distrust the time stamp of a younger file, and read it again the next time."""


@dataclass(frozen=True)
class Run:
    seconds: float
    cpu_seconds: float
    megabytes: float
    output: str


@dataclass(frozen=True)
class Tool:
    name: str
    root: Path
    index: Path
    build: Sequence[str]
    refresh: Sequence[str]
    look_up: Sequence[str]
    """Given a name, prints the file that defines it, if the index knows."""
    environment: dict[str, str]

    def run(self, command: Sequence[str]) -> Run:
        return measure(command, self.root, self.environment)

    def cold(self) -> Run:
        shutil.rmtree(self.index, ignore_errors=True)
        return self.run(self.build)

    def unchanged(self) -> Run:
        return self.run(self.refresh)

    def edited(self, file: str) -> Run:
        """Adds a function in one line, and afterwards checks that the index has it."""
        name = f"probe{time.time_ns()}"
        with (self.root / file).open("a") as source:
            source.write(f"def {name}(): pass\n")
        time.sleep(SETTLE_SECONDS)
        run = self.run(self.refresh)
        if file not in self.run([*self.look_up, name]).output:
            sys.exit(f"{self.name} did not index the edit of {file}.")
        return run


def second_checkout(first: Tool, root: Path) -> Run:
    """The first index of another folder, in a home that has the index of `first` alone."""
    before = set(first.index.glob("indexes/*"))
    run = replace(first, root=root).run(first.build)
    for folder in set(first.index.glob("indexes/*")) - before:
        shutil.rmtree(folder)
    return run


def branch(root: Path, file: str) -> None:
    """Adds a function to this file and to the first Python files around it."""
    edited = root / file
    for path in [*dict.fromkeys([edited, *sorted(edited.parent.rglob("*.py"))])][:BRANCH_FILES]:
        with path.open("a") as source:
            source.write("def on_the_branch(): pass\n")


def sleuth(root: Path) -> Tool:
    program = str(Path(sys.executable).with_name("sleuth"))
    home = root.with_name(f"{root.name}-home")
    environment = {k: v for k, v in os.environ.items() if not k.startswith("SLEUTH_")}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    environment["SLEUTH_HOME"] = str(home)
    index = [program, "index", "."]
    look_up = [program, "search", "--repo", ".", "--mode", "lexical"]
    return Tool("Sleuth", root, home, index, index, look_up, environment)


def codegraph(root: Path, program: str) -> Tool:
    commands = [program, "init", "-y", "."], [program, "sync"], [program, "query"]
    return Tool("CodeGraph", root, root / ".codegraph", *commands, os.environ | PEER_ENVIRONMENT)


def measure(command: Sequence[str], folder: Path, environment: dict[str, str]) -> Run:
    peak, finished = 0, threading.Event()

    def sample(pid: int) -> None:
        nonlocal peak
        while not finished.wait(SAMPLE_SECONDS):
            peak = max(peak, sum(map(resident_bytes, process_tree(pid))))

    cpu, start = children_cpu(), time.perf_counter()
    with subprocess.Popen(
        command,
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    ) as process:
        threading.Thread(target=sample, args=(process.pid,), daemon=True).start()
        output = process.communicate()[0].decode(errors="replace")
    seconds = time.perf_counter() - start
    finished.set()
    if process.returncode:
        sys.exit(f"{' '.join(command)} failed with status {process.returncode}:\n{output}")
    return Run(seconds, children_cpu() - cpu, peak / 1e6, output)


def children_cpu() -> float:
    times = os.times()
    return times.children_user + times.children_system


def process_tree(pid: int) -> Iterator[int]:
    yield pid
    with suppress(OSError):  # it has just ended
        for task in Path(f"/proc/{pid}/task").iterdir():
            with suppress(OSError):
                for child in (task / "children").read_text().split():
                    yield from process_tree(int(child))


def resident_bytes(pid: int) -> int:
    try:
        return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")
    except OSError:
        return 0


def copied(corpus: Path, to: Path) -> Path:
    shutil.copytree(corpus, to, symlinks=True, ignore=shutil.ignore_patterns(".git", ".codegraph"))
    return to


def in_turns(tools: Sequence[Tool], step: Callable[[Tool], Run], times: int) -> list[Run]:
    """For each tool, the median times and the highest memory."""
    rounds = [[step(tool) for tool in tools] for _ in range(times)]
    return [
        Run(
            median(run.seconds for run in runs),
            median(run.cpu_seconds for run in runs),
            max(run.megabytes for run in runs),
            runs[-1].output,
        )
        for runs in zip(*rounds, strict=True)
    ]


def print_head(first: str, second: str) -> None:
    print(f"\n| Measure | {first} | {second} | Ratio |\n|---|---|---|---|")


def print_row(label: str, first: float, second: float) -> None:
    print(f"| {label} | {first:,.2f} | {second:,.2f} | {first / second:.2f} |", flush=True)


def print_times(label: str, first: Run, second: Run) -> None:
    print_row(f"{label}, s", first.seconds, second.seconds)
    print_row(f"{label}, CPU-s", first.cpu_seconds, second.cpu_seconds)


def print_cold(first: Run, second: Run) -> None:
    print_times("Cold index", first, second)
    print_row("Cold index, peak MB", first.megabytes, second.megabytes)


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Times Sleuth's index against CodeGraph's.")
    parser.add_argument("corpus", type=Path, help="a folder of source; it is only read")
    parser.add_argument("codegraph", help="the path of the codegraph program")
    parser.add_argument("--edit", default="django/db/models/query.py", help="a Python file in it")
    parser.add_argument("--cold-runs", type=int, default=3)
    parser.add_argument("--runs", type=int, default=3, help="of each kind of refresh")
    parser.add_argument("--copies", type=int, default=1, help="also index this many in one tree")
    given = parser.parse_args()
    if not Path("/proc/thread-self/children").exists():
        parser.error("memory is read from /proc/PID/task/TID/children, which this system lacks")
    if not (given.corpus / given.edit).is_file():
        parser.error(f"{given.corpus} has no {given.edit}; name a Python file with --edit")
    if not (program := shutil.which(given.codegraph)):
        parser.error(f"{given.codegraph} is not a program")
    if min(given.cold_runs, given.runs, given.copies) < 1:
        parser.error("--cold-runs, --runs and --copies must be at least 1")
    given.codegraph = str(Path(program).absolute())
    return given


def main() -> None:
    given = arguments()
    with tempfile.TemporaryDirectory(prefix="sleuth-speed-") as name:
        scratch = Path(name)
        ours = sleuth(copied(given.corpus, scratch / "ours"))
        peer = codegraph(copied(given.corpus, scratch / "peer"), given.codegraph)
        tools = ours, peer
        same, other = (copied(given.corpus, scratch / name) for name in ("same", "other"))
        branch(other, given.edit)
        ours.run([*ours.build[:1], "--version"])
        version = peer.run([given.codegraph, "--version"]).output.strip()
        print(f"{len(os.sched_getaffinity(0))} cores, load {os.getloadavg()[0]:.1f} at the start")
        print(f"Python {sys.version}; Sleuth is {'' if is_compiled() else 'not '}compiled")
        time.sleep(SETTLE_SECONDS)

        cold = in_turns(tools, Tool.cold, given.cold_runs)
        print(cold[0].output.partition("\n")[0])
        print_head("A second checkout", "A cold index")
        for label, root in (("The same files", same), (f"{BRANCH_FILES} files differ", other)):
            [run] = in_turns([ours], partial(second_checkout, root=root), given.runs)
            print_times(label, run, cold[0])
        print_head("Sleuth", f"CodeGraph {version}")
        print_cold(*cold)
        edited = in_turns(tools, lambda tool: tool.edited(given.edit), given.runs)
        print_times("One-line edit", *edited)
        print_times("No change", *in_turns(tools, Tool.unchanged, given.runs))

        if given.copies > 1:
            for number in range(given.copies):
                copied(given.corpus, scratch / "many" / f"copy{number}")
            print_head(f"Sleuth, {given.copies} copies", "one copy")
            print_cold(sleuth(scratch / "many").cold(), cold[0])


if __name__ == "__main__":
    main()
