"""The share of calls that the graph resolves, for each language of a repository.

    python -m eval.graph.resolved REPOSITORY… [--language swift] [--show 30]

A call counts if it has an edge, or is a site whose name some scope of its language bears. Any
other call cannot end in the repository. The share says how often a query must fall back on
candidates; it does not say that the edges are right, so `--show` prints a sample to read.
"""

import argparse
import random
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

from sleuth.graph import split_lines
from sleuth.index.languages import LANGUAGES, family_of
from sleuth.index.refresh import refresh
from sleuth.index.repository import locate
from sleuth.settings import load_settings
from sleuth.store.protocol import EVERYTHING, Snapshot

Calls = dict[tuple[str, int, str], str]
"""By file, line and the name that is called, the id of a target; empty for a site."""


def calls_by_language(snapshot: Snapshot, kind: str) -> dict[str, Calls]:
    scopes = {scope.id: scope for scope in snapshot.find(EVERYTHING)}
    names = {(family_of(scope.language), scope.name) for scope in scopes.values()}
    found: dict[str, Calls] = defaultdict(dict)
    for site in snapshot.sites_in(list(scopes)):
        user = scopes[site.source]
        if site.kind == kind and (family_of(user.language), site.name) in names:
            found[user.language][user.file, site.line, site.name] = ""
    edges = [e for e in snapshot.all_edges() if (e.kind, e.certainty) == (kind, "resolved")]
    at_line = {(edge.source, edge.line, edge.target) for edge in edges}
    for edge in edges:
        user, target = scopes[edge.source], scopes[edge.target]
        # Constructing calls the class and its constructor, and counts once.
        if (edge.source, edge.line, target.parent_id) not in at_line or kind != "calls":
            found[user.language].setdefault((user.file, edge.line, target.name), target.id)
    return found


def report(snapshot: Snapshot, label: str, options: argparse.Namespace) -> None:
    partial = {skip.file for skip in snapshot.skipped() if "syntax error" in skip.reason}
    found = calls_by_language(snapshot, options.kind)
    for language in options.language or LANGUAGES:
        if not (files := [file.path for file in snapshot.files() if file.language == language]):
            continue
        calls = found[language]
        resolved = sum(map(bool, calls.values()))
        share = f"{resolved / len(calls):.0%}" if calls else "-"
        broken = len(partial.intersection(files))
        print(f"| {language} | {label} | {len(files)} | {broken} | {len(calls):,} | {share} |")
        for call in sorted(random.Random(0).sample(sorted(calls), min(options.show, len(calls)))):
            path, line, name = call
            code = split_lines(snapshot.texts([path])[path])[line - 1].strip()
            print(f"    {path}:{line}  {code[:100]}  => {calls[call] or f'{name}?'}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="+", type=Path)
    parser.add_argument("--language", action="append", choices=LANGUAGES)
    parser.add_argument("--kind", default="calls", choices=("calls", "references", "imports"))
    parser.add_argument("--show", type=int, default=0, metavar="N")
    options = parser.parse_args()
    print(f"| Language | Repository | Files | Read in part | {options.kind.title()} | Resolved |")
    print("|---|---|---|---|---|---|")
    for root in options.repositories:
        with TemporaryDirectory() as home:
            settings = load_settings(home=Path(home))
            with refresh(locate(root, settings.home), settings).store.snapshot() as snapshot:
                report(snapshot, root.name, options)


if __name__ == "__main__":
    main()
