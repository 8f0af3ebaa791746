"""Compares the graph's routes with the list that the running application gives.

The list has a method and a path on each line. `list_routes.py` and `list_routes.cjs` print one,
and so does gin when it starts. HEAD and OPTIONS, which frameworks add, are not compared.
"""

import argparse
import re
from pathlib import Path
from tempfile import TemporaryDirectory

from sleuth import Sleuth

Route = tuple[str, str]

_LINE = re.compile(r"\b((?:(?:GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS|ANY),?)+) +([/…]\S*)")
_PARAMETER = re.compile(r"\(\?P<.*?\)(?=/|\$|$)|<[^>]*>|\{[^}]*\}|:\w+")
_PROGRAM = 'for entry in rag.entries("route"):\n    print(entry.name)'


def routes_in(listing: str) -> set[Route]:
    return {
        (method, _PARAMETER.sub("*", path).rstrip("$?/"))
        for methods, path in _LINE.findall(listing)
        for method in methods.split(",")
        if method not in ("HEAD", "OPTIONS")
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("listing", type=Path)
    arguments = parser.parse_args()
    real = routes_in(arguments.listing.read_text())
    if not real:
        parser.error(f"{arguments.listing} lists no route")
    with TemporaryDirectory() as home:
        found = routes_in(Sleuth(arguments.checkout, home=Path(home)).query(_PROGRAM).output)
    any_method = {path for method, path in real if method == "ANY"}
    found = {("ANY" if path in any_method else method, path) for method, path in found}
    right = len(found & real)
    precision, recall = right / (len(found) or 1), right / len(real)
    print(f"{len(real)} routes: precision {precision:.3f}, recall {recall:.3f}")
    for label, routes in (("missed", real - found), ("not real", found - real)):
        for method, path in sorted(routes):
            print(f"  {label}: {method} {path}")


if __name__ == "__main__":
    main()
