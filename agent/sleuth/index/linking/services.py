"""Remote procedures: the keys under which a generated stub meets the class that serves it."""

import re
from collections.abc import Iterator
from functools import cache
from posixpath import basename, splitext

from sleuth.index import facts as f
from sleuth.index.linking import shapes
from sleuth.index.linking import values as v
from sleuth.index.linking.resolver import Resolver
from sleuth.index.linking.values import Value


@cache
def _pattern(ending: str) -> re.Pattern[str]:
    return re.compile(rf"(?:^|\.){ending}$")


def _key(service: str, method: str) -> str:
    """As the `.proto` file spells it, whatever the language has made of the name."""
    return f"{service}/{method[:1].upper()}{method[1:].removesuffix('Async')}"


def called(rule: shapes.Service, external: str) -> str:
    """The key of a stub's method that is known by its external name; otherwise empty."""
    stub, _, method = external.replace("()", "").rpartition(".")
    found = _pattern(rule.stub).search(stub)
    return _key(found[1], method) if found else ""


def _generated(resolver: Resolver, rule: shapes.Service, cls: Value, pattern: str) -> str:
    """The service of a generated class that is checked in."""
    if cls.kind != v.CLASS or not re.search(rule.generated, cls.file):
        return ""
    name = f"{splitext(basename(cls.file))[0]}.{resolver.definition(cls).name}"
    found = _pattern(pattern).search(name)
    return found[1] if found else ""


def stub_methods(
    resolver: Resolver, rule: shapes.Service, file: str
) -> Iterator[tuple[str, Value]]:
    """Those of a generated file, each with its key."""
    definitions = resolver.facts[file].definitions if re.search(rule.generated, file) else []
    for index, definition in enumerate(definitions):
        cls = Value(v.CLASS, file, index)
        if definition.role == f.CLASS and (service := _generated(resolver, rule, cls, rule.stub)):
            for member in v.union(resolver.all_members(cls)):
                if member.kind in (v.FUNCTION, v.VARIABLE):
                    yield _key(service, resolver.definition(member).name), member


def served(resolver: Resolver, rule: shapes.Service, cls: Value) -> Iterator[tuple[str, Value]]:
    """The methods by which a class serves a service, each with its key."""
    for base in resolver.externals.bases(cls):
        if found := _pattern(rule.server).search(base.name):
            methods = (m for m in _methods(resolver, cls) if _looks_served(resolver, rule, m))
            yield from ((_key(found[1], resolver.definition(m).name), m) for m in methods)
    for ancestor in resolver.classes.ancestry(cls)[1:]:
        if service := _generated(resolver, rule, ancestor, rule.server):
            for method in _methods(resolver, cls):
                name = resolver.definition(method).name
                if not name.startswith("_") and resolver.classes.declared_in(ancestor, name):
                    yield _key(service, name), method


def _methods(resolver: Resolver, cls: Value) -> list[Value]:
    members = (m for body in resolver.classes.bodies(cls) for m in resolver.all_members(body))
    return [m for m in dict.fromkeys(x for group in members for x in group) if m.kind == v.FUNCTION]


def _looks_served(resolver: Resolver, rule: shapes.Service, method: Value) -> bool:
    definition = resolver.read(method.file, method.index)
    if not rule.parameter:
        return definition.name[:1].isupper()
    types = resolver.externals.of_all(method.file, (p.declared for p in definition.parameters))
    return any(shapes.matches(rule.parameter, external.name) for external in types)
