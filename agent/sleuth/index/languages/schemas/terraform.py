"""Terraform's blocks, named by their address, and the addresses in their expressions.

All the files of a folder are one module, and so one package.
"""

import posixpath
import re

from sleuth.graph import ScopeKind
from sleuth.index import facts as f
from sleuth.index.languages.schemas.reader import SchemaReader

_BLOCKS: dict[str, tuple[ScopeKind, tuple[str, ...]]] = {
    "resource": ("class", ()),
    "data": ("class", ("data",)),
    "ephemeral": ("class", ("ephemeral",)),
    "module": ("class", ("module",)),
    "provider": ("class", ("provider",)),
    "variable": ("variable", ("var",)),
    "output": ("variable", ("output",)),
}
"""The kind of each block's scope, and what its address has before its labels."""
_INTERPOLATION = r"[$%]\{(?:[^{}]++|\{[^{}]*+\})*+\}"
_ADDRESS = re.compile(r"(?<![\w.\]-])[^\W\d][\w-]*+(?:(?:\[[^][\n]*\])?\.[\w*-]+)+")


def _package(folder: str) -> str:
    """With no dot, which would make it part of another package."""
    return f"<{posixpath.normpath(folder).lstrip(posixpath.sep)}>".replace(".", "<dot>")


class TerraformReader(SchemaReader):
    token = re.compile(
        r"(?P<comment>#.*|//.*|/\*[\s\S]*?(?:\*/|\Z))"
        r"|<<-?(?P<fence>\w+)\n[\s\S]*?(?:^[ \t]*(?P=fence)$|\Z)"
        rf'|"(?:{_INTERPOLATION}|[^"\\\n]|\\.)*+"?|[\w.-]+|==|\S',
        re.MULTILINE,
    )

    def read_file(self) -> None:
        self._folder = posixpath.dirname(self.path)
        self.definitions[0].stars = (self.add(f.Package(_package(self._folder))),)
        at = 0
        while (opening := self.find(("{",), at, len(self.tokens))) < len(self.tokens):
            word, last = self.word(at), self.end_of(opening)
            labels = [label.strip('"') for label in self.tokens[at + 1 : opening]]
            if word == "locals":
                for first, end in self._arguments(opening, last):
                    self._block("variable", ["local", self.word(first)], first, end)
            elif word in _BLOCKS and labels:
                kind, prefix = _BLOCKS[word]
                index = self._block(kind, [*prefix, *labels], at, last)
                if word == "module":
                    self._module(index, self._arguments(opening, last))
            else:
                self._addresses(opening, last)
            at = last + 1

    def _arguments(self, opening: int, closing: int) -> list[tuple[int, int]]:
        """The first and last position of each `name = value` in a block."""
        starts, at = [], opening
        while (at := self.find(("=",), at + 1, closing)) < closing:
            if self.word(at - 1)[0].isalpha() and self.word(at + 1) != ">":
                starts.append(at - 1)
        return [(a, b - 1) for a, b in zip(starts, [*starts[1:], closing], strict=False)]

    def _block(self, kind: ScopeKind, address: list[str], first: int, last: int) -> int:
        # The extension puts the start of the address into the scope's id.
        with self.inside(self.define(f.EXTENSION, ".".join(address[:-1]), self.line(first))):
            index = self.declare(kind, address[-1], first, last)
        self.publish(_package(self._folder), ".".join(address), self.ref(index))
        with self.inside(index):
            self._addresses(first + 1, last)
        if address[0] == "output":
            self.publish(_package(f"{self._folder}/<outputs>"), address[-1], self.ref(index))
        return index

    def _module(self, index: int, arguments: list[tuple[int, int]]) -> None:
        """A local module's arguments are its variables, and its attributes its outputs."""
        sources = [self.word(at + 2).strip('"') for at, _ in arguments if self.word(at) == "source"]
        with self.inside(index) as module:
            if not sources or not sources[0].startswith("."):
                return
            folder = posixpath.join(self._folder, sources[0])
            module.stars = (self.add(f.Package(_package(f"{folder}/<outputs>"))),)
            for at, _ in arguments:
                found = self.search(self.packages(_package(folder)), f"var.{self.word(at)}")
                self.use(f.READS, found, self.line(at))

    def _addresses(self, first: int, last: int) -> None:
        for at in range(first, last + 1):
            token, start = self.tokens[at], self.offsets[at]
            if token.startswith(('"', "<<")):
                for inner in re.finditer(_INTERPOLATION, token):
                    for match in _ADDRESS.finditer(inner[0]):
                        self._address(match[0], start + inner.start() + match.start())
            elif "." in token and (whole := _ADDRESS.match(self.text, start)):
                self._address(whole[0], start)

    def _address(self, written: str, offset: int) -> None:
        steps, line = re.sub(r"\[.*?\]", "", written).split("."), self.lines.at(offset)
        size = 3 if steps[0] in ("data", "ephemeral") else 2
        found = self.use(f.READS, self.add(f.Free(0, ".".join(steps[:size]), True)), line)
        if steps[0] == "module" and len(steps) > 2:
            self.use(f.READS, self.attribute(found, steps[2]), line)
