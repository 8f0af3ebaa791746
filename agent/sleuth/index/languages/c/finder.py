"""What an `#include` names. The build's search path is not known, so the nearest file wins."""

from posixpath import normpath

from sleuth.graph import Origin
from sleuth.index.linking import values as v
from sleuth.index.linking.finder import Finder, files_ending, join
from sleuth.index.linking.repository import Repository

_STANDARD = frozenset(
    """assert complex ctype errno fenv float inttypes limits locale math setjmp signal stdalign
    stdarg stdatomic stdbool stddef stdint stdio stdlib string threads time wchar wctype
    """.split()  # noqa: SIM905
)


class IncludeFinder(Finder):
    def find(self, module: str, importer: str, repository: Repository) -> v.Values:
        path, is_quoted = module.strip("<>"), not module.startswith("<")
        beside = normpath(join(importer.rpartition("/")[0], path))
        if is_quoted and repository.has(beside):
            return (v.Value(v.MODULE, beside),)
        if self.origin(module) == "stdlib":
            return v.ONLY_EXTERNAL
        for found in files_ending(normpath(path).lstrip("./"), importer, repository):
            root = found.removesuffix(path).rstrip("/").rpartition("/")[2]
            # A system header may have a namesake anywhere, as `<poll.h>` has in `src/poll.h`.
            if is_quoted or "/" in path or root in ("", "include", "inc"):
                return (v.Value(v.MODULE, found),)
        return v.ONLY_EXTERNAL

    def origin(self, module: str) -> Origin:
        name = module.strip("<>")
        is_standard = name.removesuffix(".h") in _STANDARD or name.isidentifier()
        return "stdlib" if module.startswith("<") and is_standard else "external"
