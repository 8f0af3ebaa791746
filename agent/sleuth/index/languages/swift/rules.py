"""Swift's modules, and its overloads, which the labels of arguments tell apart."""

from sleuth.graph import Origin
from sleuth.index import facts as f
from sleuth.index.languages.typed.rules import OverloadedCalls
from sleuth.index.linking import values as v
from sleuth.index.linking.classes import Classes
from sleuth.index.linking.finder import Finder
from sleuth.index.linking.global_names import GlobalNames
from sleuth.index.linking.repository import Repository
from sleuth.index.linking.resolver import Rules
from sleuth.index.linking.values import Value, Values

TRAILING = "{"
"""The label of a closure that follows the parentheses."""
_STANDARD = {"Swift", "Foundation", "Dispatch", "XCTest", "Testing", "Darwin", "Glibc"}


class SwiftFinder(Finder):
    """A module is a folder of its name. All the modules of a repository share their names."""

    def find(self, module: str, importer: str, repository: Repository) -> v.Values:
        folders = filter(repository.has_folder, repository.named(module.partition(".")[0]))
        return tuple(Value(v.FOLDER, folder) for folder in folders) or v.ONLY_EXTERNAL

    def origin(self, module: str) -> Origin:
        return "stdlib" if module.partition(".")[0] in _STANDARD else "external"


class SwiftNames(GlobalNames):
    def rivalry(self, file: str, value: Value) -> object:
        """Overloads are no rivals: the call chooses among them."""
        return value if value.kind == v.FUNCTION else super().rivalry(file, value)


class SwiftCalls(OverloadedCalls):
    judges_lone_functions = True

    def decide(self, file: str, functions: Values, call: f.Call) -> Values:
        """A function with other labels is not the one that is called, even if it has no rival."""
        chosen = super().decide(file, functions, call)
        named = (g for g in chosen if g.kind == v.FUNCTION and self.definition(g).name)
        return chosen if all(self.fits(g, call) for g in named) else v.ONLY_UNKNOWN

    def fits(self, function: Value, call: f.Call) -> bool:
        definition = self.read(function.file, function.index)
        labels = [""] * (len(call.arguments) - len(call.keywords)) + [*call.keywords]
        for parameter in definition.parameters:
            is_required = parameter.default is None
            if labels and labels[0] == parameter.name:
                del labels[0]
                while definition.flags & f.VARIADIC and not is_required and labels[:1] == [""]:
                    del labels[0]
            elif is_required and labels[:1] == [TRAILING]:
                del labels[0]
            elif is_required:
                return False
        may_trail = any(p.default is not None and not p.declared for p in definition.parameters)
        return not labels or (labels[0] == TRAILING and may_trail)


class SwiftClasses(Classes):
    def _labels(self, function: Value) -> list[str]:
        return [p.name for p in self.read(function.file, function.index).parameters]

    def overrides(self, method: Value, base: Value) -> bool:
        return self._labels(method) == self._labels(base)

    def _other_overloads(self, found: Values, inherited: Values) -> Values:
        if found and any(value.kind != v.FUNCTION for value in found + inherited):
            return ()
        return tuple(m for m in inherited if not any(self.overrides(own, m) for own in found))


RULES = Rules(SwiftFinder(), names=SwiftNames, classes=SwiftClasses, calls=SwiftCalls)
