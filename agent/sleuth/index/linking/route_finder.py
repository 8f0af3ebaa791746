"""Finds the routes and mounts that one file declares. `routes` joins them to those of others."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from sleuth.index import facts as f
from sleuth.index.linking import shapes
from sleuth.index.linking import values as v
from sleuth.index.linking.externals import parameter_id
from sleuth.index.linking.fingerprints import RESULT
from sleuth.index.linking.handlers import Handlers, Served
from sleuth.index.linking.matches import Match, Place, by_path, decorators, spelled
from sleuth.index.linking.records import External, Mounted, Routed
from sleuth.index.linking.resolver import Resolver
from sleuth.index.linking.routes import PART, ROOT, join
from sleuth.index.linking.shapes import FIRST, SECOND
from sleuth.index.linking.strings import HOLE, literals, texts
from sleuth.index.linking.values import Value

_METHOD_FIRST = re.compile(r"([A-Z]+) +(.*)")
_MAX_NESTING = 40


class Spot(NamedTuple):
    """A place in a router."""

    router: str = ROOT
    prefix: str = ""
    guards: tuple[str, ...] = ()


class Found(NamedTuple):
    route: Routed
    line: int
    rule: str
    guards: tuple[str, ...]


class RouteFinder:
    """It must be shown a file's calls in the order of their lines."""

    def __init__(self, path: str, resolver: Resolver, lines: Mapping[int, int]) -> None:
        self.routes: dict[Found, None] = {}
        self.mounts: dict[Mounted, None] = {}
        self._path = path
        self._resolver = resolver
        self._is_test = resolver.facts[path].is_test
        self._handlers = Handlers(resolver)
        self._lines = lines
        """By expression, the line of each call."""
        self._guards: dict[External | None, list[tuple[int, str, tuple[str, ...]]]] = {}
        """By router, the line, prefix and names of the guards that were added to it."""
        self._routerless: set[int] = set()
        """The callees that are known to take no router."""
        self._walked: set[tuple[Spot, Place]] = set()

    # Routers

    def _spot(self, router: External | None, line: int, path: str = "") -> Spot | None:
        rule = router and self._resolver.table.first(shapes.Router, router.name)
        if not router or not rule:
            return None
        match = Match.of(self._resolver, router)
        prefix = next(iter(match.texts(rule.prefix)), "")
        guards = self._names(match.rest(rule.guards)) + tuple(
            name
            for at, under, names in self._guards.get(router, ())
            if at <= line and join("/", path).startswith(under)
            for name in names
        )
        if rule.role == "group":
            made_at = self._lines.get(router.call, line) if router.file == self._path else line
            outer = self._spot(match.receiver, made_at, prefix) or Spot()
            return Spot(outer.router, join(outer.prefix, prefix), outer.guards + guards)
        name = router.holder or f"{router.file}::{match.call.label or router.name}{prefix}"
        return Spot(PART + name if rule.role == "part" else name, prefix, guards)

    def _names(self, places: list[Place]) -> tuple[str, ...]:
        return tuple(name for place in places for name in spelled(self._resolver, *place))

    def mount(self, rule: shapes.Mount, match: Match, line: int) -> None:
        for row in self._rows(match) or [match]:
            self._mount_call(rule, row, line)

    def _mount_call(self, rule: shapes.Mount, match: Match, line: int) -> None:
        prefix = next(iter(match.texts(rule.prefix)), "")
        children = [spot for x in match.externals(rule.child) if (spot := self._spot(x, 0))]
        for function in match.values(rule.child) if rule.child and not children else ():
            children += [spot for _, spot in self._router_parameters(function)]
        # Where the prefix may be left out, its position may hold a guard or the router.
        given = match.places(rule.prefix)
        is_code = rule.prefix and any(x.kind < v.OPAQUE for x in match.values(rule.prefix))
        if prefix == HOLE and (
            is_code or match.externals(rule.prefix) or len(match.positional) < 2
        ):
            prefix, given = ("", []) if rule.prefix == FIRST else (prefix, given)
        taken = given + (match.places(rule.child) if children else [])
        guards = self._names([place for place in match.rest(rule.guards) if place not in taken])
        if not children and guards:
            self._guards.setdefault(match.receiver, []).append((line, prefix, guards))
        if parent := self._spot(match.receiver, line, prefix):
            for child in children:
                replaced = child.prefix if rule.replaces_prefix and given else ""
                self._mount(child, parent, prefix, guards, replaced)

    def _rows(self, match: Match) -> list[Match]:
        """A loop over a table, as in `use(row.path, row.router)`, makes one call for each row."""
        resolver, file = self._resolver, match.file
        nodes = [resolver.facts[file].expressions[given] for given in match.call.arguments]
        fields = [node for node in nodes if isinstance(node, f.Attribute)]
        if len(fields) != len(nodes) or len(fields) < 2 or len({n.of for n in fields}) > 1:
            return []
        if not isinstance(resolver.facts[file].expressions[fields[0].of], f.Argument | f.Item):
            return []
        rows = resolver.concrete(resolver.evaluate(file, fields[0].of))
        tables = [
            resolver.read(file, row.index).members
            for row in rows
            if row.kind == v.OBJECT and row.file == file
        ]
        cells = [[row.get(n.name, (f.UNKNOWN,))[0] for n in fields] for row in tables]
        return [match._replace(call=f.Call(match.call.callee, (*row,))) for row in cells]

    def _mount(
        self,
        child: Spot,
        parent: Spot,
        prefix: str = "",
        guards: tuple[str, ...] = (),
        replaced: str = "",
    ) -> None:
        prefix, guards = join(parent.prefix, prefix), parent.guards + guards
        mount = Mounted(child.router, parent.router, prefix, replaced, guards, self._is_test)
        self.mounts[mount] = None

    def _router_parameters(self, function: Value) -> Iterator[tuple[int, Spot]]:
        if function.kind != v.FUNCTION:
            return
        definition = self._resolver.read(function.file, function.index)
        for position, parameter in enumerate(definition.parameters):
            if not parameter.declared:
                continue
            for typed in self._resolver.externals.of(function.file, parameter.declared):
                holder = parameter_id(function.file, definition, position)
                if spot := self._spot(External(typed.name, holder=holder), 0):
                    yield position, spot

    def pass_routers(self, call: f.Call, line: int) -> None:
        """A function that takes a router adds its routes to the one that it is handed."""
        resolver = self._resolver
        if call.callee in self._routerless:
            return
        takes_router = False
        for function in resolver.evaluate(self._path, call.callee):
            for position, child in self._router_parameters(function):
                takes_router = True
                argument = dict(resolver.calls.pair(function, call)).get(position, f.UNKNOWN)
                for given in resolver.externals.of(self._path, argument):
                    if parent := self._spot(given, line):
                        self._mount(child, parent)
        if not takes_router:
            self._routerless.add(call.callee)

    # Routes

    def _add(self, rule: shapes.Rule, spot: Spot, served: Served, source: str, line: int) -> None:
        path = join(spot.prefix, served.path)
        route = Routed(spot.router, path, served.methods, served.handler, source, self._is_test)
        self.routes[Found(route, line, rule.name, spot.guards + served.guards)] = None

    def route(self, rule: shapes.Route, match: Match, source: str, line: int) -> None:
        if match.decorated:
            served = [self._handlers.function(match.decorated)]
            if match.decorated.kind != v.FUNCTION:
                return
        elif isinstance(rule.handler, shapes.Arg) and (places := match.places(rule.handler)):
            if places == match.places(rule.path):
                return
            served = self._handlers.at(places[0], rule.member)
        else:
            return
        taken = match.places(rule.handler) if isinstance(rule.handler, shapes.Arg) else []
        guards = self._names([place for place in match.rest(rule.guards) if place not in taken])
        for written in self._paths(rule, match):
            methods, path = match.methods(rule.methods), written
            if first := _METHOD_FIRST.fullmatch(written):
                methods, path = (first[1],), first[2]
            spot = self._spot(match.receiver, line, path) or Spot()
            for one in served:
                allowed = methods or one.methods or (rule.default,)
                whole = Served(allowed, join(path, one.path), one.handler, guards + one.guards)
                self._add(rule, spot, whole, source, line)

    def _paths(self, rule: shapes.Route, match: Match) -> list[str]:
        paths = list(match.texts(rule.path))
        if not rule.under or not match.decorated:
            return paths or [""]
        resolver, method = self._resolver, match.decorated
        cls = Value(v.CLASS, method.file, resolver.definition(method).parent)
        prefixes = [
            text
            for mark in decorators(resolver, cls)
            if shapes.matches(rule.under, mark.callee.name)
            for text in mark.texts(shapes.Arg(0, member="path")) or mark.texts(rule.path)
        ]
        return [
            rule.compose(
                prefix, path, resolver.definition(cls).name, resolver.definition(method).name
            )
            for prefix in prefixes or [""]
            for path in paths or [""]
        ]

    def views(self, rule: shapes.Views, match: Match, source: str, line: int) -> None:
        spot = self._spot(match.receiver, line) or Spot()
        for path in match.texts(rule.path):
            for served in self._handlers.views(rule, match):
                self._add(rule, spot, served._replace(path=join(path, served.path)), source, line)

    def file_routes(self, rule: shapes.FileRoutes) -> None:
        resolver, path = self._resolver, self._path
        found = re.search(rule.file, path)
        if not found or not resolver.finder.declares(rule.on, path, resolver.repository):
            return
        for name, methods in rule.exports.items():
            for handler in resolver.member(Value(v.MODULE, path), name)[:1]:
                is_ours = handler.kind < v.FOLDER
                served = self._handlers.function(handler if is_ours else Value(v.MODULE, path))
                served = served._replace(methods=(methods,), path=rule.clean(found[1] or ""))
                line = resolver.definition(handler).line if handler.file == path else 1
                self._add(rule, Spot(), served, path, line)

    def declared(self, rule: shapes.Rule, call: f.Call, source: str, line: int) -> None:
        """For what `languages.routes.declare` wrote."""
        resolver, file = self._resolver, self._path
        expressions = resolver.facts[file].expressions
        router, *written = call.arguments
        (path,), methods, guards = (literals(expressions[text]) for text in written)
        spot = Spot(resolver.classes.identity(resolver.evaluate(file, router)[0]))
        if methods:
            served = self._handlers.declared((file, call.callee))
            whole = Served(methods, path, served.handler, guards + served.guards)
            self._add(rule, spot, whole, source, line)
            return
        for child in resolver.evaluate(file, call.callee):
            if child.kind in (v.MODULE, v.FUNCTION):
                self._mount(Spot(resolver.classes.identity(child)), spot, path, guards)

    # Lists of routes

    def listed(self, rule: shapes.Listed) -> None:
        for variable in self._resolver.own(self._path, 0, rule.variable):
            if variable.kind == v.VARIABLE:
                is_own = variable.file == self._path
                line = self._resolver.definition(variable).line if is_own else 1
                self._walk_variable(rule, Spot(self._path), variable, line, 0)

    def _walk_variable(
        self, rule: shapes.Listed, spot: Spot, variable: Value, line: int, depth: int
    ) -> None:
        for result in self._resolver.read(variable.file, variable.index, RESULT).results:
            self._walk(rule, spot, (variable.file, result), line, depth + 1)

    def _walk(self, rule: shapes.Listed, spot: Spot, place: Place, line: int, depth: int) -> None:
        file, expression = place
        if depth > _MAX_NESTING or (spot, place) in self._walked:
            return
        self._walked.add((spot, place))
        inner: list[int] = []
        match node := self._resolver.facts[file].expressions[expression]:
            case f.Collection(items=items) | f.Either(items):
                inner = list(items)
            case f.Item(of):
                inner = [of]
            case f.String(parts) if not any(isinstance(part, str) for part in parts):
                inner = [part for part in parts if isinstance(part, int)]
            case f.Call():
                line = self._lines.get(expression, line) if file == self._path else line
                if not self._walk_route(rule, spot, place, line, depth):
                    inner = list(node.arguments)
            case _:
                self._walk_name(rule, spot, place, line, depth)
        for item in inner:
            self._walk(rule, spot, (file, item), line, depth + 1)

    def _walk_name(
        self, rule: shapes.Listed, spot: Spot, place: Place, line: int, depth: int
    ) -> None:
        """A list by its variable, a module by its name or its import path, or a router's routes."""
        resolver = self._resolver
        for member in resolver.externals.of(*place):
            if isinstance(member.of, External) and (child := self._spot(member.of, 0)):
                self._mount(child, spot)
                return
        values = resolver.evaluate(*place)
        if all(value.kind == v.OPAQUE for value in values):
            values = v.union([by_path(resolver, place[0], t) for t in texts(resolver, *place)])
        for value in values:
            is_variable = value.kind == v.VARIABLE
            if value.kind == v.MODULE or (is_variable and self._is_root(rule, value)):
                self._mount(Spot(value.file), spot)
            elif is_variable:
                self._walk_variable(rule, spot, value, line, depth)

    def _is_root(self, rule: shapes.Listed, variable: Value) -> bool:
        name = self._resolver.definition(variable).name
        return name == rule.variable and variable.file != self._path

    def _walk_route(
        self, listed: shapes.Listed, spot: Spot, place: Place, line: int, depth: int
    ) -> bool:
        resolver = self._resolver
        for made in resolver.externals.of(*place):
            if not (rule := resolver.table.first(shapes.Listed, made.name)):
                continue
            match = Match.of(resolver, made)
            path = rule.clean(next(iter(match.texts(shapes.Arg(0, "route"))), HOLE))
            inner = spot._replace(prefix=spot.prefix + path)
            for target in match.places(shapes.Arg(1, "view")):
                if any(shapes.matches(rule.include, x.name) for x in match.externals(SECOND)):
                    self._walk(listed, inner, target, line, depth + 1)
                    continue
                for served in self._handlers.at(target):
                    served = served._replace(methods=served.methods or ("ANY",))
                    self._add(rule, inner, served, self._path, line)
            return True
        return False
