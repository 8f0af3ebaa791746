"""Measures how the index grows with the code. Linux only.

    python -m eval.speed.growth

N classes each implement and call one interface method, so N² calls are possible. Ten times the
classes should cost about ten times the time and memory, or less. Then each language is indexed at
100,000 lines.
"""

import argparse
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from eval.speed.indexing import (
    SETTLE_SECONDS,
    Run,
    Tool,
    print_head,
    print_row,
    print_times,
    sleuth,
)


class Sample(NamedTuple):
    suffix: str
    interface: str
    member: str
    """One class, in which `$` stands for its number."""
    head: str = ""


SAMPLES = {
    "Java": Sample(
        "java",
        "public interface Step { void run(Step next); }\n",
        "class C$ implements Step {\n  public void run(Step next) {\n    next.run(this);\n  }\n}\n",
        "package app;\n",
    ),
    "Kotlin": Sample(
        "kt",
        "interface Step {\n  fun run(next: Step)\n}\n",
        "class C$ : Step {\n  override fun run(next: Step) {\n    next.run(this)\n  }\n}\n",
        "package app\n",
    ),
    "Python": Sample(
        "py",
        "class Step:\n    def run(self, next): ...\n",
        "class C$(step.Step):\n    def run(self, next: step.Step):\n        next.run(self)\n\n\n",
        "import step\n",
    ),
    "Go": Sample(
        "go",
        "type Step interface { Run(next Step) }\n",
        "type C$ struct{}\n\nfunc (c C$) Run(next Step) {\n\tnext.Run(c)\n}\n",
        "package app\n",
    ),
}
CLASSES_PER_FILE = 50
CLASSES_IN_100K_LINES = 20_000


def written(sample: Sample, classes: int, root: Path) -> Tool:
    root.mkdir()
    (root / f"step.{sample.suffix}").write_text(sample.head + sample.interface)
    for first in range(0, classes, CLASSES_PER_FILE):
        numbers = range(first, min(first + CLASSES_PER_FILE, classes))
        text = "".join(sample.member.replace("$", str(number)) for number in numbers)
        (root / f"part{first}.{sample.suffix}").write_text(sample.head + text)
    return sleuth(root)


def searched(tool: Tool) -> Run:
    """Ranking follows the calls of its hits, and so derives dispatch."""
    return tool.run([*tool.look_up, "run next"])


def main() -> None:
    parser = argparse.ArgumentParser(description="Measures how Sleuth's index grows.")
    parser.add_argument("--classes", type=int, default=500, help="and ten times as many")
    parser.add_argument("--languages", nargs="+", choices=SAMPLES, default=list(SAMPLES))
    given = parser.parse_args()
    sizes = 10 * given.classes, given.classes
    with tempfile.TemporaryDirectory(prefix="sleuth-growth-") as name:
        tools = {
            language: [written(SAMPLES[language], n, Path(name, f"{language}{n}")) for n in sizes]
            for language in given.languages
        }
        time.sleep(SETTLE_SECONDS)
        print_head(*(f"{size:,} classes" for size in sizes))
        for language, pair in tools.items():
            large, small = (tool.cold() for tool in pair)
            print_times(f"{language}, cold index", large, small)
            print_row(f"{language}, peak MB", large.megabytes, small.megabytes)
            print_row(f"{language}, a search, s", *(searched(tool).seconds for tool in pair))
        print("\n| 100,000 lines of | s | Peak MB |\n|---|---|---|")
        for language in given.languages:
            run = written(SAMPLES[language], CLASSES_IN_100K_LINES, Path(name, language)).cold()
            print(f"| {language} | {run.seconds:.2f} | {run.megabytes:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
