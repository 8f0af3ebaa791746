"""What serves a route: a function, or the members of a class, with the guards that they carry."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from sleuth.index import facts as f
from sleuth.index.linking import shapes
from sleuth.index.linking import values as v
from sleuth.index.linking.fingerprints import NAMES, RESULT
from sleuth.index.linking.matches import (
    Match,
    Place,
    decorators,
    instances,
    nearest_scope,
    setting_named,
    spelled,
)
from sleuth.index.linking.resolver import Resolver
from sleuth.index.linking.routes import join
from sleuth.index.linking.shapes import FIRST, Arg
from sleuth.index.linking.strings import literals, texts
from sleuth.index.linking.values import Value

_MAX_WRAPPERS = 4


class Served(NamedTuple):
    methods: tuple[str, ...] = ()
    """Empty if the handler does not say."""
    path: str = ""
    """What it adds to the path that it is registered under."""
    handler: str = ""
    guards: tuple[str, ...] = ()


class Handlers:
    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver

    def at(self, place: Place, member: str = "", depth: int = 0) -> list[Served]:
        """For the expression that a route is given as its handler."""
        resolver = self._resolver
        for made in resolver.externals.of(*place):
            if made.call and (rule := resolver.table.first(shapes.Views, made.name)):
                return list(self.views(rule, Match.of(resolver, made))) or [Served()]
        node = resolver.facts[place[0]].expressions[place[1]]
        if isinstance(node, f.Call) and depth < _MAX_WRAPPERS:
            # `login_required(view)` guards the view; `make_handler(db)` is the handler's home.
            wrapper = tuple(spelled(resolver, place[0], node.callee))
            for argument in node.arguments[:1]:
                inner = self.at((place[0], argument), member, depth + 1)
                if inner[0].handler:
                    return [one._replace(guards=wrapper + one.guards) for one in inner]
            place = place[0], node.callee
        named = resolver.evaluate(*place)
        if isinstance(node, f.Lookup) and all(value.kind >= v.OPAQUE for value in named):
            named = resolver.names.look_up(place[0], replace(node, wants="call"))
        for value in resolver.concrete(named):
            if value.kind == v.CLASS:
                members = resolver.member(instances(resolver, (value,))[0], member)
                value = next((m for m in members if m.kind == v.FUNCTION), value)
            if value.kind in (v.FUNCTION, v.CLASS):
                return [self.function(value)]
        wrapping = [
            value
            for value in named
            if value.kind == v.VARIABLE and not depth and resolver.scope_id(value)
        ]
        return [self.function(wrapping[0]) if wrapping else Served()]

    def declared(self, place: Place) -> Served:
        """For an action and its controller, of which the first that is the repository's serves."""
        resolver, (file, expression) = self._resolver, place
        expressions = resolver.facts[file].expressions
        choice = expressions[expression]
        if not isinstance(choice, f.Either):
            return self.at(place)[0]
        found = (self.at((file, option))[0] for option in choice.options)
        served = next((one for one in found if one.handler), Served())
        action = getattr(expressions[choice.options[0]], "name", "")
        classes = [c for c in resolver.evaluate(file, choice.options[-1]) if c.kind == v.CLASS]
        return served._replace(guards=self._filters(classes[0], action)) if classes else served

    def _filters(self, controller: Value, action: str) -> tuple[str, ...]:
        resolver = self._resolver
        names: list[str] = []
        for cls in (a for a in resolver.classes.ancestry(controller)[::-1] if a.kind == v.CLASS):
            for written in resolver.read(cls.file, cls.index, f.FILTERS).members.get(f.FILTERS, ()):
                name, change, mode, *actions = literals(
                    resolver.facts[cls.file].expressions[written]
                )
                applies = (action in actions) == (mode == "only")
                if applies or change == "add":  # a filter that is added again replaces itself
                    names = [n for n in names if n.partition(" ")[0] != name.partition(" ")[0]]
                if applies and change == "add":
                    names.append(name)
        return tuple(names)

    def function(self, handler: Value) -> Served:
        resolver = self._resolver
        methods = [
            method
            for mark in decorators(resolver, handler)
            if resolver.table.first(shapes.Methods, mark.callee.name)
            for method in mark.methods(FIRST)
        ]
        guards = self._decorators(handler)
        parent = resolver.definition(handler).parent
        if parent > 0 and resolver.facts[handler.file].definitions[parent].role == f.CLASS:
            guards = self._decorators(Value(v.CLASS, handler.file, parent)) + guards
        return Served(tuple(methods), "", nearest_scope(resolver, handler), guards)

    def _decorators(self, value: Value) -> tuple[str, ...]:
        """Those that neither make the route nor only describe it."""
        resolver = self._resolver
        return tuple(
            name
            for written in resolver.read(value.file, value.index).decorators
            if not any(
                resolver.table.on(x.name) for x in resolver.externals.of(value.file, written)
            )
            for name in spelled(resolver, value.file, written)
        )

    def views(self, rule: shapes.Views, match: Match) -> Iterator[Served]:
        resolver = self._resolver
        for cls in instances(resolver, match.values(rule.cls)):
            bases = [shapes.last_name(base.name) for base in resolver.externals.bases(cls)]
            inherited = {name for base in bases for name in rule.inherited.get(base, "").split()}
            guards = self._listed_guards(rule, cls)
            guards += self._default_guards(rule, cls, guards)
            chosen = self._chosen(match)
            for methods, path, name in chosen or rule.actions:
                own = [m for m in resolver.member(cls, name) if m.kind == v.FUNCTION]
                if own or chosen or name in inherited:
                    served = self.function(own[0] if own else cls)
                    yield Served((*methods.split(),), path, served.handler, guards + served.guards)
            if rule.extra:
                yield from self._extra_actions(rule, cls, guards)

    def _chosen(self, match: Match) -> list[shapes.Action]:
        """The actions in a map of methods to members, as in `as_view({"get": "list"})`."""
        resolver = self._resolver
        return [
            (method.upper(), "", name)
            for file, given in match.places(FIRST)
            if isinstance(node := resolver.facts[file].expressions[given], f.Collection)
            for key, item in zip(node.keys, node.items, strict=False)
            for method in texts(resolver, file, key)
            for name in texts(resolver, file, item)
        ]

    def _listed_guards(self, rule: shapes.Views, cls: Value) -> tuple[str, ...]:
        resolver, found = self._resolver, []
        for name in rule.guards:
            for variable in resolver.member(cls, name)[:1]:
                if variable.kind == v.VARIABLE:
                    results = resolver.read(variable.file, variable.index, RESULT).results
                    lists = (", ".join(spelled(resolver, variable.file, r)) for r in results)
                    found.append(f"{name}=[{'] or ['.join(lists)}]")
        return tuple(found)

    def _default_guards(
        self, rule: shapes.Views, cls: Value, own: tuple[str, ...]
    ) -> tuple[str, ...]:
        resolver, (base, setting, key) = self._resolver, rule.defaults
        name = key.lower().removeprefix("default_")
        if any(guard.startswith(f"{name}=") for guard in own) or not any(
            shapes.matches(base, external.name) for external in resolver.externals.bases(cls)
        ):
            return ()
        for variable in (x for x in setting_named(resolver, setting) if x.kind == v.VARIABLE):
            for result in resolver.read(variable.file, variable.index, RESULT).results:
                table = resolver.facts[variable.file].expressions[result]
                pairs = (
                    zip(table.keys, table.items, strict=False)
                    if isinstance(table, f.Collection)
                    else ()
                )
                for written, item in pairs:
                    if texts(resolver, variable.file, written) == (key,):
                        listed = map(shapes.last_name, texts(resolver, variable.file, item))
                        return (f"{name}=[{', '.join(listed)}] (by default)",)
        return ()

    def _extra_actions(
        self, rule: shapes.Views, cls: Value, guards: tuple[str, ...]
    ) -> Iterator[Served]:
        resolver = self._resolver
        ancestors = [a for a in resolver.classes.ancestry(cls) if a.kind == v.CLASS]
        names = [name for a in ancestors for name in resolver.read(a.file, a.index, NAMES).members]
        for name in dict.fromkeys(names):
            for method in resolver.member(cls, name)[:1]:
                for mark in decorators(resolver, method) if method.kind == v.FUNCTION else ():
                    if shapes.matches(rule.extra, mark.callee.name):
                        yield self._extra_action(rule, mark, name, guards)

    def _extra_action(
        self, rule: shapes.Views, mark: Match, name: str, guards: tuple[str, ...]
    ) -> Served:
        assert mark.decorated
        methods, of_item, path = rule.extra_arguments
        for listing in rule.guards:
            for place in mark.places(Arg(keywords=listing)):
                own = f"{listing}=[{', '.join(spelled(self._resolver, *place))}]"
                guards = (*(g for g in guards if not g.startswith(f"{listing}=")), own)
        written = rule.clean(next(iter(mark.texts(path)), name))
        under = rule.item if mark.texts(of_item) == (f.TRUE,) else ""
        served = self.function(mark.decorated)
        allowed = mark.methods(methods) or ("GET",)
        return Served(allowed, join(under, f"{written}/"), served.handler, guards + served.guards)
