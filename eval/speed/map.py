"""How long `sleuth map` takes, against a refresh with nothing to do. Linux only.

    python -m eval.speed.map CORPUS

Both are whole commands, start-up included, and they take turns.
"""

import argparse
import tempfile
import time
from pathlib import Path
from statistics import median

from eval.speed.indexing import SETTLE_SECONDS, copied, print_head, print_row, sleuth


def main() -> None:
    parser = argparse.ArgumentParser(description="Times the map against a no-change refresh.")
    parser.add_argument("corpus", type=Path, help="a folder of source; it is only read")
    parser.add_argument("--runs", type=int, default=7)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="sleuth-speed-") as scratch:
        tool = sleuth(copied(given.corpus, Path(scratch) / "corpus"))
        time.sleep(SETTLE_SECONDS)
        print(tool.cold().output.partition("\n")[0])
        command = [tool.refresh[0], "map", "--no-model", "--repo", "."]
        pairs = [(tool.run(command), tool.unchanged()) for _ in range(given.runs)]
    print_head("Map", "No-change refresh")
    for label, field in (("Median, s", "seconds"), ("Median, CPU-s", "cpu_seconds")):
        medians = [median(getattr(run, field) for run in runs) for runs in zip(*pairs, strict=True)]
        print_row(label, *medians)


if __name__ == "__main__":
    main()
