"""What a `Lookup` means: a member, an extension, or a name in the scopes around it."""

from collections.abc import Iterator
from itertools import chain

from msgspec.structs import replace

from sleuth.index import facts as f
from sleuth.index.languages.nominal import library
from sleuth.index.languages.nominal.lambdas import Lambdas
from sleuth.index.languages.nominal.names import INVOKED, RECEIVER, USINGS
from sleuth.index.languages.nominal.overloads import Overloads
from sleuth.index.languages.nominal.results import NominalCalls
from sleuth.index.languages.nominal.static_types import StaticTypes
from sleuth.index.linking import values as v
from sleuth.index.linking.finder import by_distance, folders_around
from sleuth.index.linking.names import Names
from sleuth.index.linking.resolver import Resolver
from sleuth.index.linking.values import Value, Values, union

_TYPES = (v.CLASS, v.ALIAS, v.PACKAGE, v.OPAQUE)


class NominalNames(Names):
    def __init__(self, resolver: Resolver) -> None:
        super().__init__(resolver)
        self.static = resolver.part(StaticTypes)
        self.overloads = resolver.part(Overloads)
        self.results = resolver.part(NominalCalls)
        self.lambdas = resolver.part(Lambdas)

    def look_up(self, file: str, node: f.Lookup) -> Values:
        if node.name == RECEIVER:
            around = self.scopes(file, node.owner, True)
            return tuple(s for s in around if s.kind in v.INSTANCES or library.name_of(s))[:1]
        if node.of is None:
            return self._bare(file, node)
        receivers = self.concrete(self.evaluate(file, node.of))
        if len(receivers) > 1:
            receivers = self.static.held_types(receivers)
        return union([self._qualified(r, file, node) for r in receivers]) or v.ONLY_UNKNOWN

    def scopes(self, file: str, index: int, with_receivers: bool) -> Values:
        """All whose members can be named bare in a definition, innermost first."""
        return (
            self.ask(NominalNames._scopes, self, file, index, with_receivers) if index >= 0 else ()
        )

    def _scopes(self, file: str, index: int, with_receivers: bool) -> Values:
        definition = self.read(file, index)
        is_kotlin = self.facts[file].language == "kotlin"
        found: Values = (Value(v.OBJECT, file, index),)
        if definition.role == f.CLASS:
            found = self.classes.this(file, index)
            if is_kotlin and with_receivers:
                classes = (s for s in self.static.supertypes(found[0]) if s.kind == v.INSTANCE)
                found += union([self.static.companion(cls) for cls in classes])
        elif definition.package is not None:
            # What is imported by name comes before the package, and a wildcard after it.
            stars = self.evaluate_all(file, definition.stars)
            found = (Value(v.OBJECT, file, 0), self.package(file, definition.package), *stars)
        elif index == 0:
            everywhere = self._global_usings(file)
            found = (*self.evaluate_all(file, definition.stars), *everywhere)
        elif is_kotlin and with_receivers:
            receiver = self.own(file, index, RECEIVER) or self.lambdas.lambda_receiver(file, index)
            found += self.static.held_types(receiver)
        outer = self.scopes(file, definition.parent, with_receivers)
        return tuple(dict.fromkeys((*found, *outer)))

    def _global_usings(self, file: str) -> Values:
        """Those of the file's own project, and those that stand in no project."""
        resolver = self.resolver
        return union(
            [
                self.own(other, resolver.positions[other][key], USINGS)
                for other, key in resolver.repository.providers(
                    self.package(file, USINGS).file, USINGS
                )
                if self._project(other) in (None, self._project(file))
            ]
        )

    def _project(self, file: str) -> str | None:
        for folder in folders_around(file):
            if any(path.endswith(".csproj") for path in self.resolver.repository.children(folder)):
                return folder
        return None

    def _inside(self, holder: Value, name: str) -> Values:
        if holder.kind == v.OBJECT:
            return self.own(holder.file, holder.index, name)
        if holder.kind == v.PACKAGE:
            return self.member(holder, name)
        return (
            self.ask(NominalNames._members, self, holder, name)
            if holder.kind in v.CLASS_LIKE
            else ()
        )

    def _members(self, holder: Value, name: str) -> Values:
        """Of a class and its ancestors, the nearest first."""
        found = () if holder.kind == v.SUPER else self.classes.declared_in(holder, name)
        # A nested type may be named among its class's own bases, so these must not be needed.
        if not found or found[0].kind != v.CLASS:
            for above in self.static.supertypes(holder)[1:]:
                if above.kind == v.INSTANCE and not (name == f.INIT and found):
                    found += self.classes.declared_in(above, name)
        return tuple(
            Value(m.kind, m.file, m.index, (holder,)) if m.kind in (v.FUNCTION, v.VARIABLE) else m
            for m in found
        )

    def _extensions(self, file: str, owner: int, name: str) -> Values:
        found = union([self._inside(scope, name) for scope in self.scopes(file, owner, True)])
        return tuple(member for member in found if self.overloads.extended_type(member))

    def _extending(self, receiver: Value, file: str, node: f.Lookup) -> Values:
        if self.facts[file].language == "java" or node.wants in ("type", "new"):
            return ()
        kind = v.VARIABLE if node.wants == "value" else v.FUNCTION
        candidates = tuple(
            Value(m.kind, m.file, m.index, (*(m.held or v.ONLY_EXTERNAL), receiver))
            for m in self.ask(NominalNames._extensions, self, file, node.owner, node.name)
            if m.kind == kind
        )
        return self.overloads.best(candidates, file, node) if candidates else ()

    def _bare(self, file: str, node: f.Lookup) -> Values:
        is_type = node.wants in ("type", "new")
        scopes = self.scopes(file, node.owner, not is_type)
        has_receivers = self.facts[file].language == "kotlin"
        if has_receivers and node.wants == "call":
            local = self.own(file, node.owner, node.name + INVOKED)
            if found := self._invoking(local, file, node):
                return found
        for scope in scopes:
            if found := self._among(scope, file, node):
                return found
            is_receiver = has_receivers and (scope.kind in v.INSTANCES or library.name_of(scope))
            if is_receiver and (found := self._extending(scope, file, node)):
                return found
        if node.wants != "call" and (found := self._among(self.package(file, ""), file, node)):
            return found
        if is_type or (node.name[:1].isupper() and (has_receivers or node.wants == "value")):
            return (Value(v.OPAQUE, node.name, library.TYPE),)
        if node.wants == "value":
            return v.ONLY_UNKNOWN
        return self._unmatched(scopes, file, node)

    def _qualified(self, receiver: Value, file: str, node: f.Lookup) -> Values:
        if receiver.kind == v.UNRESOLVED:
            return v.ONLY_UNKNOWN
        holders: Values = (receiver,)
        if receiver.kind == v.CLASS and node.wants in ("value", "call"):
            holders = (*self.static.companion(receiver), receiver)
        for holder in holders:
            if found := self._among(holder, file, node):
                return found
        is_value = holders[0].kind in {*v.INSTANCES, v.FUNCTION} or library.name_of(receiver)
        if receiver.kind == v.CLASS and self.facts[file].language == "csharp":
            # An extension block may add static members too.
            instance = Value(v.INSTANCE, receiver.file, receiver.index)
            if found := self._extending(instance, file, node):
                return found
        if is_value and (found := self._extending(holders[0], file, node)):
            return found
        if node.wants in ("type", "new") or receiver.kind == v.PACKAGE:
            return (Value(v.OPAQUE, node.name, library.TYPE),)
        if found := self._across_languages(receiver, file, node):
            return found
        return self._unmatched(holders, file, node)

    def _unmatched(self, holders: Values, file: str, node: f.Lookup) -> Values:
        """The repository has no such member, or none that takes these arguments."""
        above = list(chain.from_iterable(map(self.static.supertypes, holders)))
        outside = next((s for s in above if s.kind == v.OPAQUE), None)
        named = [m for h in holders for m in self._inside(h, node.name) if m.kind == v.FUNCTION]
        if node.name in library.ANY_OBJECT or node.name in library.SCOPE_FUNCTIONS:
            outside = v.EXTERNAL
        if node.wants == "call" and named and not outside:
            return self._by_count(tuple(named), file, node)
        if node.of is None:
            is_known = node.name in library.MAKE_SEQUENCES or node.name in library.SCOPE_FUNCTIONS
            receiver = next((h for h in holders if h.kind in v.INSTANCES), v.EXTERNAL)
            return (self.results.outside_member(receiver, node),) if is_known else v.ONLY_UNKNOWN
        if node.name == f.INIT and not named:
            return v.ONLY_EXTERNAL
        return (self.results.outside_member(holders[0], node),) if outside else v.ONLY_UNKNOWN

    def _by_count(self, functions: Values, file: str, node: f.Lookup) -> Values:
        """Code that compiles calls the only one that it can, by a conversion unknown here."""
        call = self.overloads.call_of(file, node)
        fitting = tuple(
            function
            for function in functions
            if self.overloads.passings(function, file, call) is not None
            and not self.overloads.extended_type(function)
        )
        return fitting if len(fitting) == 1 else v.ONLY_UNKNOWN

    def _across_languages(self, receiver: Value, file: str, node: f.Lookup) -> Values:
        """Kotlin reads Java's getters as properties, and Java calls Kotlin's properties."""
        language, name = self.facts[file].language, node.name
        if language == "kotlin" and node.wants == "value":
            for getter in self._inside(receiver, f"get{name[:1].upper()}{name[1:]}"):
                if getter.kind == v.FUNCTION and not self.resolver.arity(getter):
                    return (getter, *self.calls.result_of(getter.file, getter.index))
        if language == "java" and node.wants == "call" and name.startswith(("get", "set")):
            found = self._inside(receiver, name[3:4].lower() + name[4:])
            return tuple(m for m in found if self.facts[m.file].language == "kotlin")[:1]
        return ()

    def _among(self, holder: Value, file: str, node: f.Lookup) -> Values:
        """What a lookup finds in one class, package or body."""
        name = node.name
        if node.generics and node.wants != "call" and self.facts[file].language == "csharp":
            name = f"{name}`{len(node.generics)}"
        members = self._inside(holder, name)
        if not members:
            return ()
        if holder.kind in (v.PACKAGE, v.OBJECT) and len(members) > 1:
            # Two modules of one repository may define the same name.
            order = by_distance([member.file for member in members], file)
            members = tuple(sorted(members, key=lambda member: order.index(member.file)))
        if members[0].kind >= v.OPAQUE:
            return self._imported_from_outside(members[0], node)
        if node.wants == "call":
            return self._callee(members, file, node)
        values = (
            m for m in members if m.kind == v.VARIABLE and not self.overloads.extended_type(m)
        )
        types = (m for m in members if m.kind in _TYPES)
        found = next(chain(values if node.wants == "value" else (), types), None)
        if found and found.kind == v.CLASS:
            first = self.classes.this(found.file, found.index, v.CLASS)
            return self._constructed(first[0], file, node) if node.wants == "new" else first
        return (found,) if found else ()

    def _imported_from_outside(self, value: Value, node: f.Lookup) -> Values:
        if node.wants in ("type", "new") or node.name[:1].isupper():
            return (Value(v.OPAQUE, node.name, library.TYPE),)
        return (
            (self.results.outside_member(value, node),)
            if value.kind == v.OPAQUE
            else v.ONLY_UNKNOWN
        )

    def _callee(self, members: Values, file: str, node: f.Lookup) -> Values:
        language = self.facts[file].language
        functions = tuple(
            member
            for member in members
            if member.kind == v.FUNCTION
            # An extension of C# is also a static method of its class.
            and (not self.overloads.extended_type(member) or (language == "csharp" and member.held))
        )
        if found := self.overloads.best(functions, file, node):
            return found
        # An `invoke` that is a variable would be invoked without end.
        others = self._other_callees(members if node.name != "invoke" else (), file, node)
        return next(others, ())

    def _other_callees(self, members: Values, file: str, node: f.Lookup) -> Iterator[Values]:
        """A class in Kotlin, a variable that holds a function, or the accessor of a record."""
        language = self.facts[file].language
        for member in members:
            if member.kind == v.CLASS and language == "kotlin":
                made = self._constructed(member, file, node)
                is_made = made[0].held != v.ONLY_UNKNOWN
                yield made if is_made else self._invoking((member,), file, node) or made
            elif member.kind == v.ALIAS or (
                member.kind == v.VARIABLE
                and (
                    language == "csharp"
                    or self.definition(member).flags & f.PROPERTY
                    or any(held.kind == v.FUNCTION for held in self.concrete((member,)))
                )
            ):
                yield (member,)
            elif language == "kotlin" and (found := self._invoking((member,), file, node)):
                yield found

    def _invoking(self, values: Values, file: str, node: f.Lookup) -> Values:
        """In Kotlin, calling an object calls its `invoke`."""
        node = replace(node, name="invoke")
        return union(
            [
                self._among(held, file, node) or self._extending(held, file, node)
                for held in self.static.held_types(values)
                if held.kind in v.INSTANCES and node.call is not None
            ]
        )

    def _constructed(self, cls: Value, file: str, node: f.Lookup) -> Values:
        """The class, holding the constructor that runs."""
        constructors = self._inside(Value(v.EXACT, cls.file, cls.index), f.INIT)
        found = self.overloads.best(constructors, file, node) or self._by_count(
            constructors, file, node
        )
        return (Value(v.CLASS, cls.file, cls.index, found),)
