"""Finds a name in a module, a package, or the code around a use."""

from sleuth.graph import Origin
from sleuth.index import facts as f
from sleuth.index.linking import values as v
from sleuth.index.linking.part import Part
from sleuth.index.linking.repository import NO_MEMBER, package_id
from sleuth.index.linking.values import Value, Values, union

_HOLDERS = (v.MODULE, v.OBJECT)


class Names(Part):
    def package(self, file: str, name: str) -> Value:
        return Value(v.PACKAGE, package_id(self.facts[file].language, name))

    def found(self, file: str, module: str) -> Values:
        """As `modules`, without asking whether one from outside is a declared dependency."""
        return self.ask(self.resolver.finder.find, module, file, self.resolver.repository)

    def modules(self, file: str, module: str) -> Values:
        return self.ask(Names._modules, self, file, module)

    def _modules(self, file: str, module: str) -> Values:
        finder, repository = self.resolver.finder, self.resolver.repository
        found = self.found(file, module)
        if found == v.ONLY_EXTERNAL and finder.declares(module, file, repository) is False:
            return v.ONLY_UNKNOWN  # it may be the repository's, by a way that is unknown here
        return found

    def is_outside(self, file: str, module: str) -> bool:
        """Whether a module is not found in the repository, be it a declared dependency or not."""
        return self.found(file, module) == v.ONLY_EXTERNAL

    def origin(self, file: str, module: str) -> Origin:
        if not self.is_outside(file, module):
            return "internal"
        is_declared = self.modules(file, module) == v.ONLY_EXTERNAL
        return self.resolver.finder.origin(module) if is_declared else "unresolved"

    def imported(self, file: str, module: str, name: str) -> Values:
        modules = self.modules(file, module)
        if not name:
            return union([self._whole(found) or (found,) for found in modules])
        for found in modules:
            # In a package's own file, `from . import x` binds the very name that it looks up.
            inner = self._submodule(found, name) if found.file == file else ()
            if values := inner or self.member(found, name):
                return values
            if name == "default" and found.kind == v.MODULE:
                return self._whole(found) or (found,)
        return v.ONLY_UNKNOWN

    def _whole(self, module: Value) -> Values:
        if module.kind != v.MODULE:
            return ()
        whole = self.own(module.file, self.facts[module.file].exports, f.WHOLE)
        return whole and (*whole, module)

    def _submodule(self, module: Value, name: str) -> Values:
        return self.resolver.finder.submodule(module, name, self.resolver.repository)

    def module_member(self, module: Value, name: str) -> Values:
        exports = self.facts[module.file].exports
        if found := self.own(module.file, exports, name):
            return found
        if found := self._submodule(module, name) or self.held_member(module, name):
            return found
        if name == "default":
            return ()
        whole = self.concrete(self.own(module.file, exports, f.WHOLE))
        return union([self.member(value, name) for value in whole])

    def held_member(self, holder: Value, name: str) -> Values:
        """A member of a module or object, or of those that it takes everything from."""
        stack, seen = [holder], {holder}
        while stack:
            value = stack.pop()
            if value.kind not in _HOLDERS:
                found = self.member(value, name) if value.kind < v.OPAQUE else ()
                if found:
                    return found
                continue
            facts = self.facts[value.file]
            is_module = value.kind == v.MODULE
            if is_module and value != holder and not self.resolver.finder.star_brings(name):
                continue
            index = facts.exports if is_module else value.index
            if found := self.own(value.file, index, name):
                return found
            stars = self.concrete(self.evaluate_all(value.file, self.read(value.file, index).stars))
            stack += [star for star in reversed(stars) if star not in seen]
            seen.update(stars)
        return ()

    def package_member(self, package: str, name: str) -> Values:
        providers = self.resolver.repository.providers(package, name)
        found = [
            self.own(file, self.resolver.positions[file][key], name)
            for file, key in providers
            if key != NO_MEMBER
        ]
        if len(found) < len(providers):
            inner = package + name if package.endswith(":") else f"{package}.{name}"
            found.append((Value(v.PACKAGE, inner),))
        return union(found)

    def free(self, file: str, name: f.Free) -> Values:
        """A name that is hoisted, inherited, brought by a star, or from the same package."""
        facts = self.facts[file]
        index = name.owner
        while index >= 0:
            definition = facts.definitions[index]
            found: Values = ()
            if definition.role in (f.CLASS, f.EXTENSION):
                if facts.implicit_this:
                    found = union(
                        [self.member(this, name.name) for this in self.classes.this(file, index)]
                    )
                    if found == v.ONLY_EXTERNAL:
                        # A base from outside may have the name, but so may the code around.
                        outer = self.free(file, f.Free(definition.parent, name.name, True))
                        return outer or found
            elif not definition.flags & f.LITERAL:
                found = self.own(file, index, name.name) or self._around(file, index, name.name)
            if found:
                return found
            index = definition.parent
        return v.ONLY_EXTERNAL if name.is_builtin else v.ONLY_UNKNOWN

    def _around(self, file: str, index: int, name: str) -> Values:
        definition = self.read(file, index)
        sources = self.concrete(self.evaluate_all(file, definition.stars))
        if definition.package is not None:
            sources = (self.package(file, definition.package), *sources)
        for source in sources if self.resolver.finder.star_brings(name) else ():
            if source.kind < v.OPAQUE and (found := self.member(source, name)):
                return found
        return ()

    def narrow(self, file: str, values: Values) -> Values:
        """Of several definitions of one name, those that this file may mean."""
        return values

    def look_up(self, file: str, node: f.Lookup) -> Values:
        """Only a language whose static types decide what a name means has these."""
        return v.ONLY_UNKNOWN
