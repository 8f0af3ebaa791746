"""A class's bases, its members that stand outside it, and the methods that its own override."""

from collections.abc import Iterator

from sleuth.graph import Edge, Site
from sleuth.index import facts as f
from sleuth.index.linking import values as v
from sleuth.index.linking.resolver import Resolver
from sleuth.index.linking.uses import written_name
from sleuth.index.linking.values import Value

Finding = Edge | Site


def inheritance(resolver: Resolver, path: str, index: int) -> Iterator[Finding]:
    """For a class, or an extension of one."""
    facts = resolver.facts[path]
    definition = facts.definitions[index]
    yield from resolver.classes.implied(path, index)
    for cls in resolver.classes.this(path, index, v.CLASS):
        if cls.kind != v.CLASS:
            continue
        if definition.role == f.EXTENSION and (owner := resolver.scope_id(cls)):
            yield from _members(resolver, path, index, owner)
        # An edge's line is in its source's file, so an extension elsewhere gives none.
        if cls.file == path and (source := resolver.scope_id(cls)):
            for base in definition.bases:
                yield from _base(resolver, path, source, base, definition.line)
        ancestors = [a for a in resolver.classes.ancestry(cls) if a.kind == v.CLASS]
        classes = tuple(resolver.classes.identity(ancestor) for ancestor in ancestors)
        for name, members in definition.members.items() if len(ancestors) > 1 else ():
            for node in (facts.expressions[member] for member in members):
                if isinstance(node, f.Ref):
                    own = facts.definitions[node.definition]
                    if (own.role, own.parent, own.name) == (f.FUNCTION, index, name):
                        method = Value(v.FUNCTION, path, node.definition)
                        yield from _overridden(resolver, method, ancestors[1:], classes)


def _members(resolver: Resolver, path: str, extension: int, owner: str) -> Iterator[Edge]:
    facts = resolver.facts[path]
    for members in facts.definitions[extension].members.values():
        for node in (facts.expressions[member] for member in members):
            if isinstance(node, f.Ref) and facts.definitions[node.definition].parent == extension:
                line = facts.definitions[node.definition].line
                if source := resolver.scope_id(resolver.symbol(path, node.definition)):
                    yield Edge("member_of", source, owner, line)


def _base(resolver: Resolver, path: str, source: str, base: int, line: int) -> Iterator[Finding]:
    values = resolver.concrete(resolver.evaluate(path, base))
    for value in values:
        if value.kind in v.INSTANCES and (target := resolver.scope_id(value)) not in ("", source):
            yield Edge("inherits", source, target, line)
    expressions = resolver.facts[path].expressions
    node = expressions[base]
    name = written_name(expressions[node.of]) if isinstance(node, f.Instance) else ""
    if name and not v.is_known(values):
        yield Site("inherits", source, name, line)


def _overridden(
    resolver: Resolver, method: Value, ancestors: list[Value], classes: tuple[str, ...]
) -> Iterator[Finding]:
    """`overrides` to the nearest method on each line of bases, and `runs_for` to every one."""
    definition, source = resolver.definition(method), resolver.scope_id(method)
    covered: set[Value] = set()
    for ancestor in resolver.classes.overridable(method, ancestors) if source else ():
        hidden = [
            base
            for base in resolver.classes.declared_in(ancestor, definition.name)
            if base.kind in (v.VARIABLE, v.FUNCTION) and base != method
            if resolver.classes.overrides(method, base)
        ]
        for base in hidden:
            if not (target := resolver.scope_id(base)):
                continue
            if ancestor not in covered:
                yield Edge("overrides", source, target, definition.line)
            if resolver.classes.is_virtual(method):
                yield Edge("runs_for", source, target, 0, receivers=classes)
        if hidden:
            covered.update(resolver.classes.ancestry(ancestor))
