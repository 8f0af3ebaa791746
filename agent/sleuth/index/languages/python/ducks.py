"""What a value may be where no type or flow of values says: duck typing.

Each class outside the tests publishes its members' names, so a use can ask who has one. What is
found here is only possible. It gives `dispatch` edges, and an unresolved use stays a site.
"""

import io
import pathlib
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Final

from sleuth.index import facts as f
from sleuth.index.linking import values as v
from sleuth.index.linking.fingerprints import NAMES
from sleuth.index.linking.part import Part
from sleuth.index.linking.repository import package_id
from sleuth.index.linking.resolver import Resolver
from sleuth.index.linking.values import Value, Values, union

_MAX_OWNERS: Final = 64
"""A name that more classes have than this says nothing about one value."""
_MAX_FAMILIES: Final = 16
_FEW: Final = 3
_ENOUGH: Final = 2
"""One name alone makes a candidate, and no edge."""
_STANDARD: Final = frozenset(
    name
    for cls in (str, bytes, list, dict, set, io.TextIOWrapper, pathlib.PurePath, re.Match)
    for name in dir(cls)
)
_COMPARING: Final = ("__hash__", "__eq__")
_ROOTS: Final = (f.Argument, f.Slot, f.Imported, f.Free)
_LAST_WORD: Final = re.compile(r"[A-Za-z][a-z]{2,}$")


class Ducks(Part):
    """Questions about classes, whose answers hold in every file."""

    def owners(self, name: str) -> Values:
        """The classes that define a member themselves. UNKNOWN if they are too many."""
        return self.ask(Ducks._owners, self, name)

    def _owners(self, name: str) -> Values:
        repository = self.resolver.repository
        found = repository.providers(package_id("python", f.MEMBERS), name)
        if len(found) > _MAX_OWNERS:
            return v.ONLY_UNKNOWN
        return tuple(
            Value(v.INSTANCE, file, repository.positions[file][key]) for file, key in found
        )

    def _derives(self, cls: Value, base: Value) -> bool:
        ancestors = self.classes.ancestry(cls)[1:] if cls.kind == v.INSTANCE else ()
        return Value(v.CLASS, base.file, base.index) in ancestors

    def others(self, of: Value, name: str) -> Values:
        """What a member may be besides the one that the class has, and that one's overrides."""
        if of.kind == v.SUPER:
            return union([self._next_in(heir, of, name) for heir in self._mixing(of)])
        if self.definition(of).flags & f.STRUCTURAL:
            return self._of_implementers(of, name)
        found = self.member(of, name)
        mixed = union([self.member(heir, name) for heir in self._mixing(of)])
        if found and found[0].kind != v.VARIABLE:
            mixed = tuple(m for m in mixed if m.kind == v.FUNCTION and self._is_beside(m, of))
            owners = self.ask(Ducks._assigning, self, name)
        else:
            owners = self.owners(name)
        below = union([self.member(cls, name) for cls in owners if self._derives(cls, of)])
        return tuple(m for m in below + mixed if m.kind in (v.VARIABLE, v.FUNCTION, v.CLASS))

    def _assigning(self, name: str) -> Values:
        """The classes in which a member is a variable, and so is no override."""
        return tuple(
            cls
            for cls in self.owners(name)
            if cls.kind == v.INSTANCE and self.own(cls.file, cls.index, name)[0].kind == v.VARIABLE
        )

    def _mixing(self, cls: Value) -> Values:
        """The classes that have this one as one of several bases."""
        return self.ask(Ducks._heirs_that_mix, self, Value(v.CLASS, cls.file, cls.index))

    def _heirs_that_mix(self, cls: Value) -> Values:
        named = self.owners(f.MIXES + self.definition(cls).name)
        return tuple(heir for heir in named if self._derives(heir, cls))

    def _is_beside(self, method: Value, cls: Value) -> bool:
        """Whether a method's class is neither above nor below this one."""
        owner = Value(v.INSTANCE, method.file, self.definition(method).parent)
        is_above = Value(v.CLASS, owner.file, owner.index) in self.classes.ancestry(cls)
        return not is_above and not self._derives(owner, cls)

    def _next_in(self, heir: Value, cls: Value, name: str) -> Values:
        """What `super()` in a class finds when the instance is of this heir."""
        ancestry = self.classes.ancestry(heir)
        for ancestor in ancestry[ancestry.index(Value(v.CLASS, cls.file, cls.index)) + 1 :]:
            if ancestor.kind == v.CLASS and self.classes.declared_in(ancestor, name):
                return self.member(Value(v.EXACT, ancestor.file, ancestor.index), name)
        return ()

    def _of_implementers(self, protocol: Value, name: str) -> Values:
        wanted = [n for n in self.read(protocol.file, protocol.index, NAMES).members if n[0] != "<"]
        if name not in wanted or _STANDARD.issuperset(wanted):
            return ()
        return union(
            self.member(cls, name)
            for cls in self.owners(name)
            if cls.kind == v.INSTANCE and not self.definition(cls).flags & f.STRUCTURAL
            if all(self.member(cls, other) for other in wanted)
        )

    def fitting(self, names: list[str], word: str, file: str) -> Values:
        """The classes that best fit a value on which these members are used.

        A class must have all but those that are assigned. Each that no standard type has is a
        sign for it, and so is a variable that is named after it. A private member of a class in
        the same file counts twice.
        """
        telling = [name for name in names if name not in _STANDARD]
        owners = [self.owners(name) for name in telling if name[-1] != "="]
        owners = owners or [*filter(None, (self.owners(name[:-1]) for name in telling))]
        if not owners or (len(telling) == 1 and not word and telling[0][0] != "_"):
            return ()
        rarest = sorted((found for found in owners if found != v.ONLY_UNKNOWN), key=len)
        # A class that inherits the rarest member is found by another.
        few = [found for found in rarest[2:] if len(found) <= _FEW]
        classes = union(rarest[:2] + few) if rarest and rarest[0] else ()
        classes += self.ask(Ducks._answering_all, self, word)
        scored = {cls: self._signs(cls, names, word, file) for cls in classes}
        for more in rarest[2:] if classes else ():
            if not any(scored.values()):  # an heir may add a member to those of the rarest's owner
                scored |= {cls: self._signs(cls, names, word, file) for cls in more}
        best = max(scored.values(), default=0)
        found = [cls for cls, signs in scored.items() if signs == best >= _ENOUGH]
        roots = [cls for cls in found if not any(self._derives(cls, base) for base in found)]
        return tuple(roots) if len(roots) <= _MAX_FAMILIES else ()

    def _answering_all(self, word: str) -> Values:
        """The classes with just this name that have every attribute, by their `__getattr__`."""
        return tuple(
            cls
            for cls in self.owners("__getattr__")
            if cls.kind == v.INSTANCE and self.definition(cls).name.lower() == word
        )

    def _signs(self, cls: Value, names: list[str], word: str, file: str) -> int:
        signs = 0
        for name in names:
            found = self.classes.inherited(cls, name.removesuffix("="))
            if not found and name[-1] == "=":
                continue
            if not found and (self.definition(cls).name.lower() != word or not self.fallback(cls)):
                return 0
            if name not in _STANDARD and found != v.ONLY_EXTERNAL:
                signs += 1 + (name[0] == "_" and cls.file == file)
        return signs + any(
            last_word(self.definition(ancestor).name).startswith(word)
            for ancestor in (self.classes.ancestry(cls) if word else ())
            if ancestor.kind == v.CLASS
        )

    def fallback(self, of: Value) -> Values:
        """What runs when an instance lacks the attribute that is read."""
        return tuple(m for m in self.member(of, "__getattr__") if m.kind == v.FUNCTION)


@lru_cache(maxsize=4096)
def last_word(name: str) -> str:
    """`request` of `HttpRequest` and of `old_requests`."""
    found = _LAST_WORD.search(name)
    return found[0].lower().removesuffix("s") if found else ""


def _attributes_used(expressions: list[f.Expression]) -> dict[int, set[str]]:
    """By value, the attributes that are used. One that the file sets is `name=` alone."""
    used: dict[int, set[str]] = {}
    for node in expressions:
        if type(node) is f.Attribute and not node.name.startswith(("__", "<")):
            used.setdefault(node.of, set()).add(node.name)
    for names in used.values():
        names -= {name[:-1] for name in names if name[-1:] == "="}
    return used


class Guesses:
    """The values that one file's expressions may have, beyond those that the resolver finds."""

    def __init__(self, resolver: Resolver, file: str) -> None:
        self._resolver = resolver
        self._ducks = resolver.part(Ducks)
        self._file = file
        self._expressions = resolver.facts[file].expressions
        self._used = _attributes_used(self._expressions)
        self._known: dict[int, Values] = {}
        self._receivers: dict[int, tuple[Values, Values]] = {}

    def __call__(self, expression: int) -> Values:
        return self._guess(expression, 0)

    def _guess(self, expression: int, depth: int) -> Values:
        if (found := self._known.get(expression)) is None:
            found = self._known[expression] = self._find(expression, depth + 1) if depth < 8 else ()
        return found

    def _find(self, expression: int, depth: int) -> Values:
        resolver, node = self._resolver, self._expressions[expression]
        if type(node) is f.Attribute:
            if node.name == f.AS_KEY:
                held = union(self._receivers_of(node.of, depth))
                own = [of for of in held if of.kind in v.INSTANCES]
                return union([resolver.member(of, name) for of in own for name in _COMPARING])
            if node.of not in self._used and type(self._expressions[node.of]) in _ROOTS:
                return ()
            sure, guessed = self._receivers_of(node.of, depth)
            if not sure and not guessed:
                return ()
            return union(self._members(sure, guessed, node.name))
        if type(node) is f.Call:
            callees = self._values(node.callee, depth)
            return union([resolver.calls.result(c, self._file, node) for c in callees])
        if type(node) is f.Item:
            sources = self._values(node.of, depth)
            keys = resolver.concrete(resolver.evaluate(self._file, node.key)) if sources else ()
            return union([resolver.types.items(source, node.how, keys) for source in sources])
        if type(node) is f.Either:
            return union([self._guess(option, depth) for option in node.options])
        return ()

    def _values(self, expression: int, depth: int) -> Values:
        found = self._guess(expression, depth)
        return found and tuple(x for x in self._resolver.concrete(found) if x.kind < v.OPAQUE)

    def _members(self, sure: Values, guessed: Values, name: str) -> Iterator[Values]:
        resolver, ducks = self._resolver, self._ducks
        for of in guessed:
            yield resolver.member(of, name)
        for of in sure + guessed:
            if of.kind in v.OPEN_RECEIVERS or of.kind == v.SUPER:
                yield resolver.ask(Ducks.others, ducks, of, name)
            is_plain = of.kind in v.INSTANCES and name.isidentifier() and name[:2] != "__"
            if is_plain and not resolver.member(of, name):
                # It runs as a property does.
                yield tuple(Value(v.VARIABLE, m.file, m.index, m.held) for m in ducks.fallback(of))

    def _receivers_of(self, expression: int, depth: int) -> tuple[Values, Values]:
        """Those that the resolver finds, and those that are guessed."""
        if (found := self._receivers.get(expression)) is None:
            resolver = self._resolver
            values = resolver.concrete(resolver.evaluate(self._file, expression))
            sure = tuple(value for value in values if value.kind in v.CLASS_LIKE)
            guessed = self._values(expression, depth)
            if not guessed and v.UNKNOWN in values and (names := self._used.get(expression)):
                word = last_word(self._name(expression))
                guessed = self._ducks.fitting(sorted(names), word, self._file)
            found = self._receivers[expression] = sure, guessed
        return found

    def _name(self, expression: int) -> str:
        """What the code calls a value, or the container that it comes from."""
        node = self._expressions[expression]
        while (container := self._container(node)) is not None:
            node = self._expressions[container]
        if type(node) is f.Argument:
            function = self._resolver.facts[self._file].definitions[node.function]
            return function.parameters[node.position].name
        return node.label if type(node) is f.Call else getattr(node, "name", "")

    def _container(self, node: f.Expression) -> int | None:
        if type(node) is f.Call and type(view := self._expressions[node.callee]) is f.Attribute:
            return view.of if view.name in ("values", "items") else None
        if type(node) is f.Either:
            return node.options[0]
        return node.of if type(node) is f.Item else None
