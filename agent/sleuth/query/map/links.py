"""What each component uses of the others, and which of those links a diagram shows."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from sleuth.query.map.model import Link
from sleuth.store.protocol import FileUse

_STRONG, _MEDIUM = 0.25, 0.05
"""Shares of all that a component uses of the others."""
_STRONG_USES, _MEDIUM_USES = 10, 3
_DRAWN_EACH = 2
_OUTWEIGHED = 3
"""A link is not drawn if the one in the other direction is this many times as heavy."""


def links_between(uses: Iterable[FileUse], owners: Mapping[str, str]) -> list[Link]:
    """The most used first. Files that have no owner are passed over."""
    pairs: defaultdict[tuple[str, str], list[FileUse]] = defaultdict(list)
    totals: Counter[str] = Counter()
    for use in uses:
        source, target = owners.get(use.file), owners.get(use.target_file)
        if source and target and source != target:
            pairs[source, target].append(use)
            totals[source] += use.count
    links = [_link(*pair, found, totals[pair[0]]) for pair, found in pairs.items()]
    return sorted(links, key=lambda link: (-link.count, link.source, link.target))


def choose_drawn(links: Sequence[Link], rests: Collection[str]) -> None:
    """With all of them, a diagram of 15 components has some 80 arrows and shows nothing.

    It gets each component's heaviest links, one into each that would have none, and whatever joins
    its islands. A rest is a mixture that everything uses, so its links come last.
    """
    counts = {(link.source, link.target): link.count for link in links}
    telling = [
        link
        for link in links
        if link.source not in rests and link.target not in rests
        if link.count * _OUTWEIGHED > counts.get((link.target, link.source), 0)
    ]
    drawn: Counter[str] = Counter()
    for link in telling:
        if drawn[link.source] < (1 if link.strength == "weak" else _DRAWN_EACH):
            link.drawn = True
            drawn[link.source] += 1
    reached = {link.target for link in links if link.drawn}
    for link in telling:
        if link.target not in reached and link.strength != "weak":
            link.drawn = True
            reached.add(link.target)
    islands = {path: {path} for pair in counts for path in pair}
    for link in [*(link for link in links if link.drawn), *telling, *links]:
        if link.target not in islands[link.source]:
            link.drawn = True
            joined = islands[link.source] | islands[link.target]
            islands.update(dict.fromkeys(joined, joined))


def name_of(use: FileUse) -> str:
    return use.target.removeprefix(f"{use.target_file}::").partition("#")[0] or use.target


def _link(source: str, target: str, uses: list[FileUse], total: int) -> Link:
    count = sum(use.count for use in uses)
    typical = max(uses, key=lambda use: (use.target != use.target_file, use.count))
    is_strong = count >= max(_STRONG_USES, total * _STRONG)
    is_medium = count >= max(_MEDIUM_USES, total * _MEDIUM)
    return Link(
        source=source,
        target=target,
        count=count,
        strength="strong" if is_strong else "medium" if is_medium else "weak",
        name=name_of(typical),
        file=typical.file,
        line=typical.line,
    )
