"""What the parts of a resolver have in common."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sleuth.index.linking.calls import Calls
    from sleuth.index.linking.classes import Classes
    from sleuth.index.linking.names import Names
    from sleuth.index.linking.resolver import Resolver
    from sleuth.index.linking.types import Types


class Part:
    """Has the resolver's most used methods at hand, and reaches the other parts by name."""

    def __init__(self, resolver: "Resolver") -> None:
        self.resolver = resolver
        self.facts = resolver.facts
        self.ask = resolver.ask
        self.evaluate = resolver.evaluate
        self.evaluate_all = resolver.evaluate_all
        self.concrete = resolver.concrete
        self.definition = resolver.definition
        self.read = resolver.read
        self.own = resolver.own
        self.member = resolver.member

    @property
    def names(self) -> "Names":
        return self.resolver.names

    @property
    def classes(self) -> "Classes":
        return self.resolver.classes

    @property
    def calls(self) -> "Calls":
        return self.resolver.calls

    @property
    def types(self) -> "Types":
        return self.resolver.types
