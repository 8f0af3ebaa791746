"""What an expression may evaluate to."""

from collections.abc import Iterable
from typing import Final

from sleuth.index.linking.records import Value as Value

MAX_VALUES: Final = 64

# Kinds that stand for other values until `Resolver.concrete` replaces them.
VARIABLE: Final = 0
"""A variable or a property. `held` has the receiver that it was found through, if any."""
ARGUMENT: Final = 1
TYPE_VARIABLE: Final = 2
"""`index` is its expression, as for ARGUMENT and COLLECTION."""

# Kinds that name a definition.
FUNCTION: Final = 3
"""`held` has the receiver that it was found through, if any."""
OBJECT: Final = 4
ALIAS: Final = 5
MODULE: Final = 6
CLASS: Final = 7
OWN_CLASS: Final = 8
"""The class of the receiver, so this class or one derived from it."""
EXACT: Final = 9
"""An instance of this very class."""
INSTANCE: Final = 10
"""An instance of this class or one derived from it. `held` has its type arguments."""
SELF: Final = 11
SUPER: Final = 12

# The rest.
FOLDER: Final = 13
"""A package that has no file of its own."""
PACKAGE: Final = 14
"""`file` has its family and dotted name."""
COLLECTION: Final = 15
ITEMS: Final = 16
"""A sequence of the values in `held`."""
PAIR: Final = 17
"""A key, and then one of the values in `held`."""
COLLECTION_METHOD: Final = 18
"""`file` has its name, and `held` the collection."""
OPAQUE: Final = 19
"""Not the repository's. For a literal key, `file` has its text."""
UNRESOLVED: Final = 20

CLASS_LIKE: Final = frozenset({CLASS, OWN_CLASS, EXACT, INSTANCE, SELF, SUPER})
INSTANCES: Final = frozenset({EXACT, INSTANCE, SELF})
OPEN_RECEIVERS: Final = frozenset({OWN_CLASS, INSTANCE, SELF})
"""Through these, an override may run in place of the member that was found."""


Values = tuple[Value, ...]

EXTERNAL: Final = Value(OPAQUE)
UNKNOWN: Final = Value(UNRESOLVED)
ONLY_EXTERNAL: Final[Values] = (EXTERNAL,)
ONLY_UNKNOWN: Final[Values] = (UNKNOWN,)


def union(groups: Iterable[Values]) -> Values:
    found: list[Value] = []
    for group in groups:
        found += group
    return distinct(found)


def distinct(found: list[Value]) -> Values:
    return tuple(found) if len(found) < 2 else tuple(dict.fromkeys(found))[:MAX_VALUES]


def is_known(values: Values) -> bool:
    return bool(values) and values != ONLY_UNKNOWN
