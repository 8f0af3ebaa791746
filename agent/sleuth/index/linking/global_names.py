"""Which definitions of a name a file means, where all files share one set of packages.

Of rival definitions, as there are for each platform, it means those nearest to it.
"""

from sleuth.index import facts as f
from sleuth.index.linking import values as v
from sleuth.index.linking.names import Names
from sleuth.index.linking.values import Value, Values, union

DEFINED = (v.VARIABLE, v.FUNCTION, v.CLASS, v.ALIAS)


class GlobalNames(Names):
    def free(self, file: str, name: f.Free) -> Values:
        found = super().free(file, name)
        return self.narrow(file, found) if self.can_see(file, found) else v.ONLY_UNKNOWN

    def can_see(self, file: str, found: Values) -> bool:
        return True

    def narrow(self, file: str, values: Values) -> Values:
        if len(values) < 2:
            return values
        rivals: dict[object, list[Value]] = {}
        for value in values:
            key = self.rivalry(file, value) if value.kind in DEFINED else value
            rivals.setdefault(key, []).append(value)
        return union([self.nearest(file, group) for group in rivals.values()])

    def rivalry(self, file: str, value: Value) -> object:
        """Definitions that give the same result here are rivals."""
        return value.kind, value.held, bool(self.definition(value).flags & f.STUB)

    def nearest(self, file: str, rivals: list[Value]) -> Values:
        def closeness(value: Value) -> tuple[bool, int]:
            is_fit = self.facts[file].is_test or not self.facts[value.file].is_test
            return is_fit, _shared_steps(file, value.file)

        if len(rivals) < 2:
            return tuple(rivals)
        best = max(map(closeness, rivals))
        return tuple(value for value in rivals if closeness(value) == best)


def _shared_steps(path: str, other: str) -> int:
    pairs = enumerate(zip(path.split("/"), other.split("/"), strict=False))
    return next((n for n, (a, b) in pairs if a != b), path.count("/") + 1)
