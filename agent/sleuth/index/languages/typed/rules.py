"""Overloads, where the types of arguments are not compared."""

from collections import Counter

from sleuth.index import facts as f
from sleuth.index.languages.unplaced import CautiousCalls
from sleuth.index.linking import values as v
from sleuth.index.linking.values import Values


class OverloadedCalls(CautiousCalls):
    def decide(self, file: str, functions: Values, call: f.Call) -> Values:
        """If the call fits several overloads, it is a site."""
        chosen = self.choose(functions, call)
        names = Counter((self.definition(g).name, g.held) for g in chosen if g.kind == v.FUNCTION)
        is_ambiguous = any(name and count > 1 for (name, _), count in names.items())
        return v.ONLY_UNKNOWN if is_ambiguous else chosen
