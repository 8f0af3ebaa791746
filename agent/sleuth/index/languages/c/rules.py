"""In C and C++ a file sees what it includes, and what is linked to those prototypes."""

from posixpath import dirname

from sleuth.index import facts as f
from sleuth.index.languages.c.finder import IncludeFinder
from sleuth.index.linking import values as v
from sleuth.index.linking.calls import Calls
from sleuth.index.linking.global_names import DEFINED, GlobalNames
from sleuth.index.linking.part import Part
from sleuth.index.linking.resolver import Rules
from sleuth.index.linking.uses import written_name
from sleuth.index.linking.values import Value, Values, union

_STANDARD = frozenset(
    """getenv setenv unsetenv putenv malloc calloc realloc free exit abort printf fprintf snprintf
    vsnprintf fopen fclose fread fwrite open close read write stat memcpy memmove memset strlen
    strnlen strdup strndup strcmp strcasecmp strerror getpid gettimeofday clock_gettime scandir
    mkdtemp sleep usleep""".split()  # noqa: SIM905
)
"""Library functions that a project often defines again, for the one platform that lacks them."""


class CNames(GlobalNames):
    def can_see(self, file: str, found: Values) -> bool:
        is_own = all(value.file in (file, "") for value in found)
        if is_own or not all(map(self._needs_declaration, found)):
            return True
        if self.definition(found[0]).name in _STANDARD:
            return any(dirname(value.file) == dirname(file) for value in found)
        included = self._included(file)
        return any(value.file in included or _leans_on(file, value.file) for value in found)

    def _needs_declaration(self, value: Value) -> bool:
        """A type may be declared ahead, and a member comes with its class."""
        return value.kind in (v.FUNCTION, v.VARIABLE) and not value.held

    def narrow(self, file: str, values: Values) -> Values:
        return super().narrow(file, self._reachable(file, values)) if len(values) > 1 else values

    def rivalry(self, file: str, value: Value) -> object:
        is_overloaded = value.kind == v.FUNCTION and self.facts[file].language == "cpp"
        return super().rivalry(file, value), self.resolver.arity(value) if is_overloaded else 0

    def _reachable(self, file: str, values: Values) -> Values:
        if all(value.file == file or value.held for value in values):
            return values
        included = self._included(file)
        seen = [value for value in values if value.kind in DEFINED and value.file in included]
        promised = {value.kind for value in seen if _is_prototype(self, value)}
        return tuple(
            value
            for value in values
            if not seen or value.kind not in DEFINED or value.file in included
            or (value.kind in promised and _is_source(value.file))
        )  # fmt: skip

    def _included(self, file: str) -> set[str]:
        return {module.file for module in self.ask(CNames._include_closure, self, file)}

    def _include_closure(self, file: str) -> Values:
        found = [Value(v.MODULE, file)]
        seen = {file}
        for module in found:
            for include in self.read(module.file, 0, f.INCLUDES).members.get(f.INCLUDES, ()):
                written = self.facts[module.file].expressions[include]
                assert isinstance(written, f.Imported)
                for header in self.modules(module.file, written.module):
                    if header.kind == v.MODULE and header.file not in seen:
                        seen.add(header.file)
                        found.append(header)
        return tuple(found)


class CCalls(Calls):
    judges_lone_functions = True

    def fitting(self, group: list[Value], call: f.Call) -> Values:
        """Only a prototype has the default arguments, so it fits where its definition may not."""
        chosen = super().fitting(group, call)
        if len(group) == 1:
            return chosen
        arities = {
            self.resolver.arity(g) for g in group if _is_prototype(self, g) and self.fits(g, call)
        }
        bodies = tuple(
            g for g in group if not _is_prototype(self, g) and self.resolver.arity(g) in arities
        )
        return union([tuple(c for c in chosen if not _is_prototype(self, c)), bodies]) or chosen

    def decide(self, file: str, functions: Values, call: f.Call) -> Values:
        """Of C++ overloads, those that take exactly the types of the most arguments."""
        chosen = super().decide(file, functions, call)
        if self.facts[file].language != "cpp":
            return chosen
        # Too few arguments prove nothing, as the defaults may be on a prototype.
        padded = f.Call(call.callee, call.arguments, spreads=True)
        if chosen and all(g.kind == v.FUNCTION and not self.fits(g, padded) for g in chosen):
            return v.ONLY_UNKNOWN
        # Functions of different names are not overloads, but all that a pointer may hold.
        by_name: dict[str, list[Value]] = {}
        for value in chosen:
            name = self.definition(value).name if value.kind == v.FUNCTION else ""
            by_name.setdefault(name, []).append(value)
        return union(
            self._best_overloads(file, group, call) if name and len(group) > 1 else tuple(group)
            for name, group in by_name.items()
        )

    def _best_overloads(self, file: str, functions: list[Value], call: f.Call) -> Values:
        given = [self._type_of(file, argument) for argument in call.arguments]
        taken = {g: self._parameter_types(g) for g in functions}
        scores = {g: sum(map(_exactness, given, types)) for g, types in taken.items()}
        best = tuple(g for g in functions if scores[g] == max(scores.values()))
        # Twins for several platforms all stay, but not rivals that the arguments cannot tell apart.
        are_twins = len({taken[g] for g in best}) == 1 and v.UNKNOWN not in taken[best[0]]
        return best if are_twins or len(best) == 1 else v.ONLY_UNKNOWN

    def _parameter_types(self, function: Value) -> Values:
        parameters = self.read(function.file, function.index).parameters
        return tuple(self._type_of(function.file, p.declared) for p in parameters)

    def _type_of(self, file: str, expression: int) -> Value:
        values = set(self.concrete(self.evaluate(file, expression))) - {v.UNKNOWN}
        value = values.pop() if len(values) == 1 else v.UNKNOWN
        node = self.facts[file].expressions[expression]
        if value in (v.EXTERNAL, v.UNKNOWN) and isinstance(node, f.Instance):
            return Value(v.OPAQUE, written_name(self.facts[file].expressions[node.of]))
        return Value(v.CLASS, value.file, value.index) if value.kind in v.INSTANCES else value


def _is_prototype(part: Part, value: Value) -> bool:
    return value.kind in DEFINED and bool(part.definition(value).flags & f.STUB)


def _is_source(path: str) -> bool:
    return path.lower().endswith((".c", ".cc", ".cpp", ".cxx", ".c++"))


def _leans_on(path: str, other: str) -> bool:
    """A header may use one beside it that its own includers have included first."""
    is_beside = path.rpartition("/")[0] == other.rpartition("/")[0]
    return is_beside and not _is_source(path) and not _is_source(other)


def _exactness(given: Value, taken: Value) -> int:
    if given == taken and given not in (v.UNKNOWN, v.EXTERNAL):
        return 2
    return all(value.kind == v.OPAQUE and value.file.startswith("#") for value in (given, taken))


RULES = Rules(IncludeFinder(), names=CNames, calls=CCalls)
