"""How long `sleuth impact` of one commit takes, against a refresh after that same one-line edit.

    python -m eval.speed.impact CHECKOUT --source django

It commits to the checkout and resets it, so give it a spare one. Times are processor seconds of
the whole command.
"""

import argparse
import os
import random
import statistics
import subprocess
import sys
from pathlib import Path

from eval.impact import broken, faults


def seconds(root: Path, *arguments: str) -> float:
    command = [sys.executable, "-m", "sleuth", *arguments, "--repo", str(root)]
    before = os.times()
    subprocess.run(command, check=True, capture_output=True)
    after = os.times()
    user = after.children_user - before.children_user
    return user + after.children_system - before.children_system


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--source", default="src")
    parser.add_argument("--count", type=int, default=5)
    given = parser.parse_args()
    root = given.checkout.resolve()
    git = ["git", "-C", str(root), "-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    ratios: dict[str, list[float]] = {"checked out": [], "not checked out": []}
    seconds(root, "index")
    for fault in random.Random(0).sample(list(faults(root, given.source)), given.count):
        with broken(root, fault):
            refresh = seconds(root, "index")
            subprocess.run([*git, "commit", "--quiet", "--all", "--message=Edit"], check=True)
            current = seconds(root, "impact", "HEAD")
        subprocess.run([*git, "reset", "--quiet", "--hard", "HEAD~1"], check=True)
        seconds(root, "index")
        other = seconds(root, "impact", "ORIG_HEAD")
        ratios["checked out"].append(current / refresh)
        ratios["not checked out"].append(other / refresh)
        print(f"{fault}: refresh {refresh:.2f}, impact {current:.2f} and {other:.2f}", flush=True)
    for case, found in ratios.items():
        print(f"{case}: median {statistics.median(found):.1f} refreshes, at most {max(found):.1f}")


if __name__ == "__main__":
    main()
