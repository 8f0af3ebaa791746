"""Compares the graph's routes with the list that the running application gives.

The list has a method and a path on each line. The `list_routes` scripts print one, and so does
gin when it starts. HEAD and OPTIONS, which frameworks add, are not compared.
"""

import argparse
import re
from pathlib import Path
from tempfile import TemporaryDirectory

from sleuth import Sleuth

Route = tuple[str, str]

_LINE = re.compile(r"\b((?:(?:GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS|ANY),?)+) +([/…]\S*)")
_PARAMETER = re.compile(r"\(\?P<.*?\)(?=/|\$|$)|<[^>]*>|\{[^}]*\}|:\w+")
_PROGRAM = 'for entry in rag.entries("route"):\n    print(entry.name, entry.handler)'
_HANDLER = re.compile(r" <(\w+) \S*?(\w+Controller)(?!\S*Controller)(?:\.(\S+))? ")
_ACTION = re.compile(r"(\w+?)(?:Controller)?(?:[#@](\w+))?$")


def routes_in(listing: str) -> set[Route]:
    return {
        (method, _PARAMETER.sub("*", path).rstrip("$?/"))
        for methods, path in _LINE.findall(listing)
        for method in methods.split(",")
        if method not in ("HEAD", "OPTIONS")
    }


def score_handlers(listing: str, output: str) -> None:
    """Where both name a controller. One that stands for its action has no method to compare."""
    real: dict[Route, set[tuple[str, str]]] = {}
    for line in listing.splitlines():
        if re.search(r"\w#\w|Controller", line) and (action := _ACTION.search(line)):
            for route in routes_in(line):
                named = action[1].replace("_", "").lower(), action[2] or "__invoke"
                real.setdefault(route, set()).add(named)
    verdicts = []
    for line in output.splitlines():
        if handler := _HANDLER.search(line):
            controller = handler[2].removesuffix("Controller").lower()
            for route in routes_in(line) & real.keys():
                # An inherited action is found in a base, which has another name.
                verdicts.append(
                    any(a == handler[3] if handler[3] else c == controller for c, a in real[route])
                )
    if real:
        print(f"{len(real)} have an action: {sum(verdicts)} of {len(verdicts)} handlers are right")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("listing", type=Path)
    arguments = parser.parse_args()
    real = routes_in(arguments.listing.read_text())
    if not real:
        parser.error(f"{arguments.listing} lists no route")
    with TemporaryDirectory() as home:
        output = Sleuth(arguments.checkout, home=Path(home)).query(_PROGRAM).output
    found = routes_in(output)
    any_method = {path for method, path in real if method == "ANY"}
    found = {("ANY" if path in any_method else method, path) for method, path in found}
    right = len(found & real)
    precision, recall = right / (len(found) or 1), right / len(real)
    print(f"{len(real)} routes: precision {precision:.3f}, recall {recall:.3f}")
    score_handlers(arguments.listing.read_text(), output)
    for label, routes in (("missed", real - found), ("not real", found - real)):
        for method, path in sorted(routes):
            print(f"  {label}: {method} {path}")


if __name__ == "__main__":
    main()
