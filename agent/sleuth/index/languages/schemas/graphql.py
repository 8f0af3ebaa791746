"""A schema's types and fields, and the operations and fragments that select them."""

import re

from sleuth.graph import ScopeKind
from sleuth.index import facts as f
from sleuth.index.languages.schemas.reader import SchemaReader

_TYPES: dict[str, ScopeKind] = {
    "type": "class", "input": "class", "interface": "interface", "enum": "enum", "union": "type",
    "scalar": "type", "directive": "function",
}  # fmt: skip
_OPERATIONS = ("query", "mutation", "subscription")
_STARTS = (*_TYPES, *_OPERATIONS, "fragment", "extend", "schema")


class GraphqlReader(SchemaReader):
    # A string is a description or a default value, so it is taken for a comment.
    token = re.compile(
        r'(?P<comment>#.*|"""[\s\S]*?(?:"""|\Z)|"(?:[^"\\\n]|\\.)*+"?)|\.\.\.|[$@]?\w+|[^\s,]'
    )

    def read_file(self) -> None:
        self.definitions[0].stars = (self.add(f.Package("")),)
        at = 0
        while at < len(self.tokens):
            first, at = at, at + (self.word(at) == "extend")
            word, name = self.word(at), self.word(at + 1)
            stop = self.find(("{", *_STARTS), at + (word != "{"), len(self.tokens))
            last = self.end_of(stop) if self.word(stop) == "{" else stop - 1
            if word in _TYPES:
                self._type(self.declare(_TYPES[word], name, first, last, f.CLASS), at, stop, last)
            elif word in {*_OPERATIONS, "fragment", "{"}:
                name = name if name.isidentifier() and word != "{" else ""
                self._operation(self.declare("function", name, first, last), at, stop, last)
            at = max(last, at) + 1

    def _named(self, at: int) -> int:
        return self.use(f.NAMES_TYPE, self.add(f.Free(0, self.word(at), True)), self.line(at))

    def _names_in(self, start: int, end: int) -> int:
        """Reads the types and directives among these tokens, and gives the last type."""
        found = f.UNKNOWN
        for at in range(start, end):
            if self.word(at).startswith("@"):
                self._named(at)
            elif self.word(at).isidentifier() and self.word(at - 1) in (":", "[", "|", "=", "on"):
                found = self.instance(self._named(at))
        return found

    def _type(self, index: int, at: int, stop: int, last: int) -> None:
        name = self.definitions[index].name
        self.publish("", name, self.ref(index))
        with self.inside(index) as definition:
            self._names_in(at + 2, stop)
            bases = range(self.find(("implements",), at, stop) + 1, stop)
            for base in (base for base in bases if self.word(base).isidentifier()):
                definition.bases += (self.instance(self._named(base)),)
                if index in self.outlines:
                    self.outlines[index].base_names += (self.word(base),)
            at = stop + 1
            while at < last:
                at = self._field(at, last, name.lower() in _OPERATIONS)

    def _field(self, first: int, limit: int, is_root: bool) -> int:
        """Reads `name(arguments): Type @directive`, and gives the position after it."""
        takes_arguments = self.word(first + 1) == "("
        at = self.end_of(first + 1) + 1 if takes_arguments else first + 1
        typed = at = self.end_of(at + 1) + 1 if self.word(at) == ":" else at
        while at < limit and not self.word(at).isidentifier():
            at = self.end_of(at + (self.word(at) == "=")) + 1
        kind: ScopeKind = "method" if is_root or takes_arguments else "variable"
        index = self.declare(kind, self.word(first), first, min(at, limit) - 1, f.VARIABLE)
        self.add_member(self.current, self.word(first), self.ref(index))
        with self.inside(index) as field:
            field.declared = self._names_in(first + 1, typed)
            self._names_in(typed, at)
        return at

    def _operation(self, index: int, at: int, stop: int, last: int) -> None:
        word = self.word(at)
        with self.inside(index) as definition:
            of = self._names_in(at + 1, stop)
            if word == "fragment":
                self.publish("", f"...{definition.name}", self.ref(index))
            else:
                root = "Query" if word == "{" else word.title()
                of = self.instance(self.add(f.Free(0, root, True)))
            self._selections(of, stop + 1, last, 0)

    def _selections(self, of: int, at: int, end: int, depth: int) -> None:
        inner = of
        while at < end and not self.is_too_deep(depth, at):
            word, following = self.word(at), self.word(at + 1)
            if word == "{":
                self._selections(inner, at + 1, self.end_of(at), depth + 1)
            elif word == "..." and following == "on":
                at += 2
                inner = self.instance(self._named(at))
            elif word == "..." and following.isidentifier():
                at += 1
                self.use(f.READS, self.add(f.Free(0, f"...{following}", True)), self.line(at))
            elif word == "...":
                inner = of
            elif word.isidentifier() and following != ":" and not word.startswith("__"):
                inner = self.use(f.READS, self.attribute(of, word), self.line(at))
            at = self.end_of(at) + 1
