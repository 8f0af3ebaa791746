"""Scala's objects. A class stands for its companion too, and calling either runs `apply`."""

from sleuth.graph import Origin
from sleuth.index import facts as f
from sleuth.index.languages.nominal.finder import QualifiedFinder
from sleuth.index.languages.typed.rules import OverloadedCalls
from sleuth.index.linking import values as v
from sleuth.index.linking.classes import Classes
from sleuth.index.linking.resolver import Rules
from sleuth.index.linking.values import Value, Values

COMPANION = "<companion>"
NEW = "<new>"
"""The label of an argument that is added to those of `new`, which never runs `apply`."""


class ScalaFinder(QualifiedFinder):
    def origin(self, module: str) -> Origin:
        return "stdlib" if module.partition(".")[0] == "scala" else super().origin(module)


class ScalaClasses(Classes):
    def class_member(self, of: Value, name: str) -> Values:
        if of.kind == v.CLASS and name != f.INIT:
            for companion in self.own(of.file, of.index, COMPANION):
                if (found := self.member(companion, name)) and found != v.ONLY_EXTERNAL:
                    return found
        return super().class_member(of, name)


class ScalaCalls(OverloadedCalls):
    judges_lone_functions = True

    def _applies(self, callee: Value) -> Values:
        found = self.member(callee, "apply") if callee.kind in v.CLASS_LIKE else ()
        return tuple(function for function in found if function.kind == v.FUNCTION)

    def runs(self, callee: Value) -> Values:
        made = super().runs(callee) if callee.kind not in v.INSTANCES else ()
        return (*self._applies(callee), *(g for g in made if g.kind == v.FUNCTION))

    def decide(self, file: str, functions: Values, call: f.Call) -> Values:
        if call.keywords[-1:] == (NEW,):
            call = f.Call(call.callee, call.arguments[:-1], call.keywords[:-1])
            functions = tuple(
                g for g in functions if g.kind != v.FUNCTION or self.definition(g).name != "apply"
            )
        return super().decide(file, functions, call)

    def result(self, callee: Value, file: str, call: f.Call) -> Values:
        applies = self._applies(callee) if callee.kind == v.CLASS else ()
        fitting = [function for function in applies if self.fits(function, call)]
        return super().result(fitting[0] if fitting else callee, file, call)


RULES = Rules(ScalaFinder(), classes=ScalaClasses, calls=ScalaCalls)
