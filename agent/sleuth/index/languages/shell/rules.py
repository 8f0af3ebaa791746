"""The scripts that a shell script reads or runs."""

import posixpath

from sleuth.index.languages.unplaced import CautiousCalls
from sleuth.index.linking import values as v
from sleuth.index.linking.finder import Finder, files_ending, join
from sleuth.index.linking.repository import Repository
from sleuth.index.linking.resolver import Rules


class ShellFinder(Finder):
    """The folder that a script runs in is unknown, so the nearest file that fits is taken."""

    def find(self, module: str, importer: str, repository: Repository) -> v.Values:
        if module.startswith(("/", "~")):
            return v.ONLY_EXTERNAL
        beside = posixpath.normpath(join(posixpath.dirname(importer), module))
        tail = posixpath.normpath(module).rpartition("../")[2]
        found = [beside] if repository.has(beside) else files_ending(tail, importer, repository)
        scripts = [path for path in found if repository.language(path) == "shell"]
        return (v.Value(v.MODULE, scripts[0]),) if scripts else v.ONLY_EXTERNAL


RULES = Rules(ShellFinder(), calls=CautiousCalls)
