"""Dart's libraries: relative paths, and `package:` through the name in a `pubspec.yaml`."""

import posixpath
import re

from sleuth.graph import Origin
from sleuth.index.languages.unplaced import CautiousCalls
from sleuth.index.linking import values as v
from sleuth.index.linking.finder import Finder, by_distance, join
from sleuth.index.linking.repository import Repository
from sleuth.index.linking.resolver import Rules


def _package_name(pubspec: str) -> str:
    match = re.search(r"""^name *: *["']?(\w+)""", pubspec, re.MULTILINE)
    return match[1] if match else ""


class DartFinder(Finder):
    def find(self, module: str, importer: str, repository: Repository) -> v.Values:
        if ":" in module:
            name, _, inside = module.removeprefix("package:").partition("/")
            pubspecs = repository.named("pubspec.yaml")
            own = [path for path in pubspecs if repository.config(path, _package_name) == name]
            if not own:
                return v.ONLY_EXTERNAL
            path = join(posixpath.dirname(by_distance(own, importer)[0]), f"lib/{inside}")
        else:
            path = posixpath.normpath(join(posixpath.dirname(importer), module))
        is_there = path.endswith(".dart") and repository.has(path)
        return (v.Value(v.MODULE, path),) if is_there else v.ONLY_UNKNOWN

    def origin(self, module: str) -> Origin:
        return "stdlib" if module.startswith("dart:") else "external"


RULES = Rules(DartFinder(), calls=CautiousCalls)
