"""For Java, Kotlin and C#, whose imports name a package, or something inside one."""

from sleuth.graph import Origin
from sleuth.index.linking import values as v
from sleuth.index.linking.finder import Finder
from sleuth.index.linking.repository import NO_MEMBER, Repository, package_id

_STANDARD = frozenset({"java", "javax", "jdk", "kotlin", "System"})


class QualifiedFinder(Finder):
    def find(self, module: str, importer: str, repository: Repository) -> v.Values:
        """The package itself, or the one that defines the class or function that is named."""
        language = repository.facts[importer].language
        if repository.providers(package_id(language, module), ""):
            return (v.Value(v.PACKAGE, package_id(language, module)),)
        while module:
            module, _, name = module.rpartition(".")
            package = package_id(language, module)
            if any(key != NO_MEMBER for _, key in repository.providers(package, name)):
                return (v.Value(v.PACKAGE, package),)
        return v.ONLY_EXTERNAL

    def origin(self, module: str) -> Origin:
        return "stdlib" if module.partition(".")[0] in _STANDARD else "external"
