"""Says which parts of a file changed, so that only the files that read them are linked again.

A part is named by a `Read`: the file, a definition's key, and a member's name or one of the
aspects below. Its fingerprint holds no line and no position in a table.
"""

from array import array
from collections.abc import Iterable
from typing import Final
from zlib import crc32

from sleuth.index import facts as f

Read = tuple[str, ...]
"""Names one stored thing that can change."""

HEAD: Final = "<head>"
"""All of a definition but its members and its result."""
RESULT: Final = "<result>"
NAMES: Final = "<names>"
"""Which members it has."""


def digest(read: Read) -> int:
    """Two reads may share a digest, which costs a needless relink and nothing more."""
    return crc32("\0".join(read).encode("utf-8", "replace"))


def pack(digests: set[int]) -> bytes:
    return array("I", digests).tobytes()


def overlaps(packed: bytes, changed: set[int]) -> bool:
    return not changed.isdisjoint(array("I", packed))


def changed_parts(path: str, old: f.Facts, new: f.Facts) -> list[Read]:
    numbers: dict[object, int] = {}
    before, after = _fingerprints(old, numbers), _fingerprints(new, numbers)
    return [(path, *part) for part in before | after if before.get(part) != after.get(part)]


def _fingerprints(facts: f.Facts, numbers: dict[object, int]) -> dict[tuple[str, str], object]:
    """Equal structures get equal `numbers`, so the comparison is exact."""
    named: list[int] = []
    for d in facts.definitions:
        identity = (d.key, d.name, d.role, d.flags, d.package, named[d.parent] if named else -1)
        named.append(numbers.setdefault(identity, len(numbers)))
    shapes: list[int] = []
    for expression in facts.expressions:
        shape = (type(expression), _shape(expression, shapes, named))
        shapes.append(numbers.setdefault(shape, len(numbers)))

    def of(expressions: Iterable[int]) -> list[int]:
        return [shapes[expression] for expression in expressions]

    parts: dict[tuple[str, str], object] = {}
    for d, identity_number in zip(facts.definitions, named, strict=True):
        parts[d.key, HEAD] = (
            identity_number,
            [(p.name, shapes[p.declared], p.default and shapes[p.default]) for p in d.parameters],
            [p.default is None for p in d.parameters],
            (of(d.bases), of(d.stars), of(d.decorators), [named[o] for o in d.overloads]),
            d.passed_to and (shapes[d.passed_to[0]], d.passed_to[1]),
            shapes[d.expected],
        )
        parts[d.key, RESULT] = (shapes[d.declared], of(d.results))
        parts[d.key, NAMES] = list(d.members)
        for name, values in d.members.items():
            parts[d.key, name] = of(values)
    return parts


def _shape(expression: f.Expression, shapes: list[int], named: list[int]) -> object:
    match expression:
        case f.Attribute(of, name):
            return shapes[of], name
        case f.Call(callee, arguments, keywords, spreads, label):
            return shapes[callee], tuple(shapes[a] for a in arguments), keywords, spreads, label
        case f.String(parts, value):
            return tuple(p if isinstance(p, str) else shapes[p] for p in parts), shapes[value]
        case f.Ref(definition):
            return named[definition]
        case f.Slot(owner, detail) | f.This(owner, detail):
            return named[owner], detail
        case f.Free(owner, name, is_builtin):
            return named[owner], name, is_builtin
        case f.Argument(function, position):
            return named[function], position
        case f.Instance(of, arguments):
            return shapes[of], tuple(shapes[a] for a in arguments)
        case f.TypeVariable(owner, position, bound):
            return named[owner], position, shapes[bound]
        case f.Collection(shape, items, keys):
            return shape, tuple(shapes[i] for i in items), tuple(shapes[k] for k in keys)
        case f.Item(of, how, key):
            return shapes[of], how, shapes[key]
        case f.Either(options):
            return tuple(shapes[option] for option in options)
        case f.Lookup(name, wants, owner, receiver, call, generics):
            inner = [None if e is None else shapes[e] for e in (receiver, call, *generics)]
            return name, wants, named[owner], tuple(inner)
        case f.Constant() | f.Text() | f.Imported() | f.Package():
            return expression
