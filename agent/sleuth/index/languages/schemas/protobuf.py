"""Messages, enums, services and their members, and the types that these name."""

import re

from sleuth.graph import ScopeKind
from sleuth.index import facts as f
from sleuth.index.languages.schemas.reader import SchemaReader

_BLOCKS: dict[str, ScopeKind] = {"message": "class", "enum": "enum", "service": "interface"}
_IGNORED = ("syntax", "edition", "option", "reserved", "extensions")


class ProtobufReader(SchemaReader):
    token = re.compile(
        r"""(?P<comment>//.*|/\*[\s\S]*?(?:\*/|\Z))|"(?:[^"\\\n]|\\.)*+"?|'[^'\n]*'?|[\w.]+|\S"""
    )

    def read_file(self) -> None:
        self._open_package("")
        self._statements(0, len(self.tokens), 0)

    def _open_package(self, name: str) -> None:
        self.current = self.define(f.NAMESPACE, name or "<root>", 1)
        self.definitions[self.current].package = name

    def _statements(self, at: int, end: int, depth: int) -> None:
        while at < end and not self.is_too_deep(depth, at):
            stop = self.find((";", "{"), at, end)
            word, name, last = self.word(at), self.word(at + 1), self.end_of(stop)
            has_body = self.word(stop) == "{"
            if word == "package" and not depth:
                steps = name.split(".")
                for count in range(min(len(steps), 20)):
                    self._open_package(".".join(steps[: count + 1]))
            elif word == "import":
                self.import_module(self.word(stop - 1).strip("\"'"), self.line(at))
            elif word in _BLOCKS and has_body:
                index = self.declare(_BLOCKS[word], name, at, last)
                self.add_member(self.current, name, self.ref(index))
                with self.inside(index):
                    self._statements(stop + 1, last, depth + 1)
            elif word in ("oneof", "extend") and has_body:
                self._statements(stop + 1, last, depth + 1)
            elif word == "rpc":
                with self.inside(self.declare("method", name, at, last, f.FUNCTION)):
                    self._types(at + 2, stop)
            elif word not in _IGNORED and at < (equals := self.find(("=",), at, stop)) < stop:
                with self.inside(self.declare("variable", self.word(equals - 1), at, last)):
                    self._types(at, equals - 1)
            at = last + 1

    def _types(self, start: int, end: int) -> None:
        """Keywords and scalar types are looked up too, and are not found."""
        for at in range(start, end):
            first, *rest = self.tokens[at].lstrip(".").split(".")
            if first.isidentifier():
                found = self.add(f.Free(self.current, first, True))
                for name in rest:
                    found = self.attribute(found, name)
                self.use(f.NAMES_TYPE, found, self.line(at))
