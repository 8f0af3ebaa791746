"""The routes of all files, with their full paths, and which of them serve a request."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from sleuth.index.linking.records import Mounted, Routed
from sleuth.index.linking.strings import HOLE

ROOT = ""
"""The router whose paths are full already."""
PART = "part:"
"""Starts the id of a router that serves nothing until it is mounted."""

_MAX_MOUNTS = 12
_MAX_PATHS = 16
_MAX_TIES = 4
_HOST = re.compile(r"(?:\w+:)?//([^/]*)")
_OWN_HOST = re.compile(rf"(?:localhost|127\.0\.0\.1|testserver|test|{HOLE})(?::.*)?")
_PARAMETER = re.compile(r"[<{\[(]|^[:*]")
_OPTIONAL = re.compile(r"\((/[^()]*)\)|(/\{\w+)\?\}")
_TAIL = re.compile(r"<path:|^\*|\{\*|:path\}|\.\.\.")


class Requested(NamedTuple):
    method: str
    path: str
    """It starts with HOLE if what comes before it is unknown."""

    def __str__(self) -> str:
        return f"{self.method} {self.path}"


def join(prefix: str, path: str) -> str:
    return f"{prefix.rstrip('/')}/{path.lstrip('/')}" if path and prefix else prefix or path


def requested(method: str, url: str) -> Requested | None:
    """None if the URL is another site's, or says nothing."""
    url = re.sub(f"{HOLE}+", HOLE, re.split(r"[?#]", url)[0])
    if host := _HOST.match(url):
        if not _OWN_HOST.fullmatch(host[1]):
            return None
        url = url[host.end() :] or "/"
    if not url.strip(f"/{HOLE}") and url != "/":
        return None
    return Requested(method, url if url[0] == "/" else join(HOLE, url.removeprefix(HOLE)))


def serves(route: str, request: str) -> bool:
    """Whether a route serves a request. Both are named as `GET /path`."""
    methods, _, path = route.partition(" ")
    method, _, url = request.partition(" ")
    return _allows(methods.split(","), method) and _fit(_segments(path), _segments(url)) is not None


def _allows(methods: Iterable[str], method: str) -> bool:
    return method == "ANY" or not {"ANY", method}.isdisjoint(methods)


def _segments(path: str) -> list[str]:
    return [segment for segment in path.split("/") if segment]


def _forms(path: str) -> list[str]:
    """The path with and without each part that may be left out."""
    forms = [path]
    whole: list[str] = []
    while forms and len(whole) < _MAX_PATHS:
        form = forms.pop()
        if found := _OPTIONAL.search(form):
            start, end = form[: found.start()], form[found.end() :]
            forms += [start + end, start + (found[1] or found[2] + "}") + end]
        else:
            whole.append(form)
    return whole


def _fit(route: list[str], url: list[str]) -> tuple[int, int] | None:
    """How many literal segments agree, and minus how many were passed over. None for a misfit."""
    skipped = 0
    if url[:1] == [HOLE] or route[:1] == [HOLE]:
        is_open = url[:1] == [HOLE], route[:1] == [HOLE]
        url, route = url[is_open[0] :], route[is_open[1] :]
        skipped = 1 + abs(len(route) - len(url))
        if is_open[0]:
            route = route[-len(url) :]
        if is_open[1]:
            url = url[-len(route) :]
    if route and _TAIL.search(route[-1]):
        url = url[: len(route)]
    if len(route) != len(url):
        return None
    literal = 0
    for wanted, given in zip(route, url, strict=True):
        if wanted == given.removesuffix(HOLE):  # what follows may be a query
            literal += 1
        elif wanted != HOLE and not _PARAMETER.search(wanted):
            return None
    return (literal, -skipped) if literal or not (route or skipped) else None


class RouteTable:
    def __init__(self, routes: Iterable[Routed], mounts: Iterable[Mounted]) -> None:
        self._routes = sorted(set(routes))
        self._split: list[tuple[list[str], Routed]] | None = None
        self._mounts: dict[str, list[Mounted]] = {}
        for mount in sorted(set(mounts)):
            self._mounts.setdefault(mount.child, []).append(mount)

    def paths(self, route: Routed) -> list[tuple[str, tuple[str, ...]]]:
        """Each full path of a route, with the guards that it gathers on the way."""
        found = self._climb(route, route.router, route.path, ())
        return list(dict.fromkeys(islice(found, _MAX_PATHS)))

    def _climb(
        self, route: Routed, router: str, path: str, seen: tuple[str, ...]
    ) -> Iterator[tuple[str, tuple[str, ...]]]:
        mounts = [
            mount
            for mount in self._mounts.get(router, ())
            if mount.parent not in {*seen, router} and (route.is_test or not mount.is_test)
        ]
        if not mounts or len(seen) >= _MAX_MOUNTS:
            yield join(HOLE if mounts or router.startswith(PART) else "/", path), ()
            return
        for mount in mounts:
            longer = join(mount.prefix, path.removeprefix(mount.replaced))
            for full, guards in self._climb(route, mount.parent, longer, (*seen, router)):
                yield full, (*guards, *mount.guards)

    def _full(self) -> list[tuple[list[str], Routed]]:
        if self._split is None:
            paths = ((path, route) for route in self._routes for path, _ in self.paths(route))
            self._split = [
                (_segments(form), route) for path, route in paths for form in _forms(path)
            ]
        return self._split

    def handlers(self, request: Requested, source: str, is_test: bool) -> list[str] | None:
        """Those of the routes that fit best and stand nearest. None if no route fits."""
        url, file = _segments(request.path), source.partition("::")[0]
        ranked: dict[object, set[str]] = {}
        for segments, route in self._full():
            home = route.source.partition("::")[0]
            # A test's own route serves only the tests that can see it.
            if route.is_test and not (is_test and home == file):
                continue
            if _allows(route.methods, request.method) and (fit := _fit(segments, url)):
                rank = route.source == source, fit, home == file, _shared_folders(home, file)
                ranked.setdefault(rank, set()).add(route.handler)
        if not ranked:
            return None
        best = ranked[max(ranked)]  # type: ignore[type-var]
        return sorted(best - {""}) if len(best) <= _MAX_TIES else []


def _shared_folders(path: str, other: str) -> int:
    pairs = enumerate(zip(path.split("/"), other.split("/"), strict=False))
    return next((n for n, (a, b) in pairs if a != b), path.count("/"))
