"""What a `require` names. Any `lib`, `test` or `spec` folder may be on the load path."""

from posixpath import normpath

from sleuth.graph import Origin
from sleuth.index.linking import values as v
from sleuth.index.linking.finder import Finder, files_ending, join
from sleuth.index.linking.repository import Repository

_STANDARD = frozenset(
    """base64 benchmark cgi csv date delegate digest erb etc fileutils forwardable io ipaddr json
    logger monitor net open3 openssl optparse ostruct pathname pp rbconfig securerandom set
    shellwords singleton socket stringio strscan tempfile thread time timeout tmpdir uri yaml
    zlib""".split()  # noqa: SIM905
)


class RubyFinder(Finder):
    def find(self, module: str, importer: str, repository: Repository) -> v.Values:
        path = module.removesuffix(".rb") + ".rb"
        if module.startswith("."):
            beside = normpath(join(importer.rpartition("/")[0], path))
            return (v.Value(v.MODULE, beside),) if repository.has(beside) else v.ONLY_UNKNOWN
        for found in files_ending(path, importer, repository):
            root = found.removesuffix(path).rstrip("/").rpartition("/")[2]
            if root in ("", "lib", "test", "spec"):
                return (v.Value(v.MODULE, found),)
        return v.ONLY_EXTERNAL

    def origin(self, module: str) -> Origin:
        return "stdlib" if module.partition("/")[0] in _STANDARD else "external"
