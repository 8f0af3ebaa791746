"""For languages in which a name is searched for in a list of packages that span files."""

from sleuth.index import facts as f
from sleuth.index.languages.builder import FactBuilder


class PackageSearch(FactBuilder):
    def __init__(self, path: str, text: str, language: str) -> None:
        super().__init__(path, text, language)
        self._publishers: dict[str, int] = {}
        self._searches: dict[tuple[int, ...], int] = {}

    def publish(self, package: str, name: str, value: int) -> None:
        """Adds to a package. This file finds the name there too, among those of other files."""
        if package not in self._publishers:
            self._publishers[package] = self.define(f.NAMESPACE, f"<{package}>", 1, parent=0)
            self.definitions[-1].package = package
        self.add_member(self._publishers[package], name, value)

    def packages(self, *names: str) -> tuple[int, ...]:
        return tuple(self.add(f.Package(name)) for name in names)

    def search(self, places: tuple[int, ...], name: str) -> int:
        """The name in the first place that has it. If none has, it is not the repository's."""
        if places not in self._searches:
            self._searches[places] = self.define(f.NAMESPACE, f.SEARCH, 1, parent=0)
            self.definitions[-1].stars = places
        return self.add(f.Free(self._searches[places], name, True))
