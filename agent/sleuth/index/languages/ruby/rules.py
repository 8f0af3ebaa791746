"""Ruby's classes, which any file may add to. The members of all the parts are in one package."""

from sleuth.index import facts as f
from sleuth.index.languages.ruby.finder import RubyFinder
from sleuth.index.linking import values as v
from sleuth.index.linking.classes import Classes
from sleuth.index.linking.global_names import GlobalNames
from sleuth.index.linking.part import Part
from sleuth.index.linking.resolver import Rules
from sleuth.index.linking.values import Value, Values, union


class RubyClasses(Classes):
    def identity(self, value: Value) -> str:
        whole = _whole_class(self, value)
        return whole.file if whole else super().identity(value)

    def bodies(self, cls: Value) -> Values:
        whole = _whole_class(self, cls)
        return self._in_parts(cls, whole, f.PARTS) if whole else super().bodies(cls)

    def declared_in(self, cls: Value, name: str) -> Values:
        whole = _whole_class(self, cls)
        return self._in_parts(cls, whole, name) if whole else super().declared_in(cls, name)

    def _in_parts(self, cls: Value, whole: Value, name: str) -> Values:
        """What a test patches in says nothing about the class, but for the names it adds."""
        found = self.member(whole, name)
        if self.facts[cls.file].is_test:
            return found
        own = tuple(m for m in found if m.kind >= v.FOLDER or not self.facts[m.file].is_test)
        return own if own or name == f.PARTS else found

    def class_member(self, of: Value, name: str) -> Values:
        """A class as an object has methods of its own, and shares only its constants."""
        is_object = of.kind in (v.CLASS, v.OWN_CLASS) and _whole_class(self, of)
        if not is_object or name[:1].isupper() or name in (f.CLASS_SIDE, f.INIT):
            found = super().class_member(of, name)
            return () if found == v.ONLY_EXTERNAL and self._is_test_case(of) else found
        kind = v.EXACT if of.kind == v.CLASS else v.SELF
        sides = self.own(of.file, of.index, f.CLASS_SIDE)
        return union([self.member(Value(kind, side.file, side.index), name) for side in sides])

    def _is_test_case(self, of: Value) -> bool:
        """Its blocks are often run with another `self`, so a name that it lacks may be ours."""
        return (
            of.kind in (v.SELF, v.INSTANCE)
            and self.facts[of.file].is_test
            and bool(_whole_class(self, of))
        )


class RubyNames(GlobalNames):
    def nearest(self, file: str, rivals: list[Value]) -> Values:
        """One part stands for a class: if there is one, that in the file named after it."""
        if rivals[0].kind != v.CLASS or not _whole_class(self, rivals[0]):
            return super().nearest(file, rivals)
        name = f"/{self.definition(rivals[0]).name.lower()}.rb"
        homes = [part for part in rivals if f"/{part.file}".replace("_", "").endswith(name)]
        return super().nearest(file, homes or rivals)[:1]


def _whole_class(part: Part, cls: Value) -> Value | None:
    package = part.definition(cls).package
    return part.names.package(cls.file, package) if package else None


RULES = Rules(RubyFinder(), names=RubyNames, classes=RubyClasses)
