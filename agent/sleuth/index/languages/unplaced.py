"""For definitions that a call may reach by a way that the resolver cannot follow.

Such are the members that an extension adds to a library's type, and a shell function that is
loaded from a computed path. A call of such a name that seems to leave the repository is a site.
"""

from sleuth.index import facts as f
from sleuth.index.linking.calls import Calls

UNPLACED = "<unplaced>"
"""The package in which a walker publishes their names."""


class CautiousCalls(Calls):
    def may_be_ours(self, file: str, callee: f.Expression) -> bool:
        name = getattr(callee, "name", "")
        package = self.names.package(file, UNPLACED).file
        return bool(name and self.resolver.repository.providers(package, name))
