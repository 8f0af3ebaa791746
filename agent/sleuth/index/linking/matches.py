"""A call or decorator that a rule applies to, and what its arguments hold."""

import re
from posixpath import splitext
from typing import TYPE_CHECKING, NamedTuple

from sleuth.index import facts as f
from sleuth.index.linking import values as v
from sleuth.index.linking.finder import by_distance
from sleuth.index.linking.fingerprints import RESULT
from sleuth.index.linking.records import External
from sleuth.index.linking.shapes import Arg, Settings, Source, last_name
from sleuth.index.linking.strings import Texts, texts
from sleuth.index.linking.values import Value, Values, union

if TYPE_CHECKING:
    from sleuth.index.linking.resolver import Resolver

Place = tuple[str, int]
"""A file, and an expression in it."""
NO_ARGUMENTS = f.Call(f.UNKNOWN)

_METHOD = re.compile(r"get|post|put|patch|delete|head|options", re.IGNORECASE)
_MAX_NESTING = 8


class Match(NamedTuple):
    resolver: "Resolver"
    callee: External
    file: str
    call: f.Call
    decorated: Value | None = None

    @classmethod
    def of(cls, resolver: "Resolver", made: External, decorated: Value | None = None) -> "Match":
        """For the call that gave an external value; with no arguments if none did."""
        if not made.call:
            return cls(resolver, made, "", NO_ARGUMENTS, decorated)
        call = resolver.facts[made.file].expressions[made.call]
        assert isinstance(call, f.Call)
        callee = made.of if isinstance(made.of, External) else made
        return cls(resolver, callee, made.file, call, decorated)

    @property
    def receiver(self) -> External | None:
        """The external value whose member is called."""
        return self.callee.of if isinstance(self.callee.of, External) else None

    @property
    def positional(self) -> tuple[int, ...]:
        return self.call.arguments[: len(self.call.arguments) - len(self.call.keywords)]

    def places(self, arg: Arg | None) -> list[Place]:
        if arg is None:
            return []
        positional, wanted = self.positional, arg.keywords.split()
        named = zip(self.call.keywords, self.call.arguments[len(positional) :], strict=True)
        given = [value for keyword, value in named if keyword in wanted]
        if not given and arg.position is not None:
            given = list(positional[arg.position :][:1])
        if not arg.member:
            return [(self.file, expression) for expression in given]
        resolver = self.resolver
        return [
            (holder.file, bound)
            for holder in resolver.concrete(resolver.evaluate_all(self.file, tuple(given)))
            if holder.kind == v.OBJECT
            for bound in resolver.read(holder.file, holder.index, arg.member).members.get(
                arg.member, ()
            )
        ]

    def rest(self, arg: Arg | None) -> list[Place]:
        """As `places`, but a position stands for all arguments from there on."""
        if arg is None or arg.position is None:
            return self.places(arg)
        return [(self.file, expression) for expression in self.positional[arg.position :]]

    def texts(self, arg: Arg | None) -> Texts:
        return tuple(text for place in self.places(arg) for text in texts(self.resolver, *place))

    def externals(self, arg: Arg | None) -> list[External]:
        return [x for place in self.places(arg) for x in self.resolver.externals.of(*place)]

    def values(self, source: Source) -> Values:
        resolver = self.resolver
        if source == "subject":
            given = (Match.of(resolver, made).values(Arg(0)) for made in self.callee.chain())
            classes = (tuple(x for x in found if x.kind == v.CLASS) for found in given)
            return self.values("owner") or next(filter(None, classes), ())
        if source == "owner":
            return tuple(filter(None, [self.callee.owner()]))
        if source == "entity":
            return union(map(self._entity, self.values("owner")))
        if source == "decorated":
            return tuple(filter(None, [self.decorated]))
        if isinstance(source, Arg):
            found = union([resolver.evaluate(*place) for place in self.places(source)])
        else:
            callee = resolver.facts[self.file].expressions[self.call.callee] if self.file else None
            found = resolver.evaluate_all(self.file, getattr(callee, "generics", ())[:1])
        # A class literal, as in `getBean(Clock.class)`, holds an instance of its class.
        found = resolver.concrete(found)
        return union([x.held if x.kind == v.OPAQUE and x.held else (x,) for x in found])

    def _entity(self, owner: Value) -> Values:
        resolver = self.resolver
        bases = resolver.read(owner.file, owner.index).bases if owner.kind in v.CLASS_LIKE else ()
        nodes = (resolver.facts[owner.file].expressions[base] for base in bases)
        given = tuple(n.arguments[0] for n in nodes if isinstance(n, f.Instance) and n.arguments)
        return resolver.concrete(resolver.evaluate_all(owner.file, given[:1]))

    def methods(self, arg: Arg | None) -> tuple[str, ...]:
        """The HTTP methods in the callee's name, or else in this argument."""
        named = _METHOD.findall(last_name(self.callee.name))
        if not named:
            written = [
                name for place in self.places(arg) for name in spelled(self.resolver, *place)
            ]
            named = _METHOD.findall(" ".join([*self.texts(arg), *written]))
        return tuple(dict.fromkeys(name.upper() for name in named))


def spelled(resolver: "Resolver", file: str, expression: int, depth: int = 0) -> list[str]:
    """The names in an expression as a reader would list them: `[Admin, limit(5)]` has two."""
    node = resolver.facts[file].expressions[expression]
    inner: tuple[int, ...] = ()
    match node:
        case f.Collection(items=inner) | f.Either(inner):
            pass
        case f.Item(of) | f.Instance(of):
            inner = (of,)
        case f.Ref(index):
            definition = resolver.read(file, index, RESULT)
            return [definition.name] if definition.name else []
        case f.String(parts):
            return [part for part in parts if isinstance(part, str) and part != f.TRUE]
        case f.Call(callee, arguments) if depth < _MAX_NESTING:
            name = "".join(spelled(resolver, file, callee, depth + 1)[:1])
            given = [n for a in arguments for n in spelled(resolver, file, a, depth + 1)]
            return [f"{name}({', '.join(given)})" if given else name] if name else given
        case f.Imported(module, name):
            return [name if name not in ("", "default") else module.rpartition("/")[2]]
        case f.Attribute(name=name) | f.Slot(name=name) | f.Free(name=name) | f.Lookup(name):
            return [name]
    if depth >= _MAX_NESTING:
        return []
    return [name for part in inner for name in spelled(resolver, file, part, depth + 1)]


def decorators(resolver: "Resolver", value: Value) -> list[Match]:
    """The external decorators of a definition."""
    written = resolver.read(value.file, value.index).decorators
    return [
        Match.of(resolver, found, value)
        for expression in written
        for found in resolver.externals.of(value.file, expression)
    ]


def instances(resolver: "Resolver", values: Values) -> Values:
    """An instance of each class. A class's own side, as Ruby has one, stands for the class."""
    classes = [(x, resolver.definition(x)) for x in values if x.kind in v.CLASS_LIKE]
    return tuple(
        Value(v.INSTANCE, x.file, d.parent if d.name == f.CLASS_SIDE else x.index)
        for x, d in classes
    )


def nearest_scope(resolver: "Resolver", value: Value) -> str:
    """The id of a definition's scope, or of the one around it."""
    definitions, index = resolver.facts[value.file].definitions, value.index
    while not definitions[index].flags & f.SCOPE:
        index = definitions[index].parent
    return resolver.scope_id(Value(value.kind, value.file, index))


def by_path(resolver: "Resolver", file: str, dotted: str) -> Values:
    """What an import path such as `shop.tax.rate` or `shop.tax:rate` means in a file."""
    names = re.split(r"[.:]", dotted)
    if not all(name.isidentifier() for name in names):
        return ()
    for cut in range(len(names), 0, -1):
        found = resolver.names.found(file, ".".join(names[:cut]))
        if found and found[0].kind == v.MODULE:
            for name in names[cut:]:
                found = resolver.attribute(resolver.concrete(found), name)
            return tuple(value for value in found if value.kind < v.FOLDER)
    return ()


def setting_named(resolver: "Resolver", name: str) -> Values:
    """The variables of that name in the settings modules."""
    rules = resolver.table.all(Settings)
    modules = union([resolver.ask(_settings_modules, resolver, r.file, r.marker) for r in rules])
    return union([resolver.member(module, name) for module in modules])


def _settings_modules(resolver: "Resolver", file: str, marker: str) -> Values:
    stem, suffix = splitext(file)
    repository = resolver.repository
    inside = [path for folder in repository.named(stem) for path in repository.children(folder)]
    paths = [path for path in repository.named(stem + suffix) + inside if path.endswith(suffix)]
    modules = [Value(v.MODULE, path) for path in by_distance(paths, "") if repository.has(path)]
    return tuple(module for module in modules if resolver.member(module, marker))
