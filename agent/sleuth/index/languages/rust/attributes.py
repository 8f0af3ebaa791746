"""What stands above a Rust item: its attributes and its doc comment."""

import re
from inspect import cleandoc
from typing import ClassVar

from tree_sitter import Node

from sleuth.graph import ScopeKind
from sleuth.index.languages.outline import Outline, one_line
from sleuth.index.languages.rust.macros import Macros
from sleuth.index.languages.walker import line_of

_TEST = re.compile(r"(?:\w+::)*(?:r?test|bench|test_case)\b|cfg\((?:all\((?:[^()]*, ?)?)?test\b")


class Attributes(Macros):
    def __init__(self, path: str, text: str, language: str) -> None:
        super().__init__(path, text, language)
        self._leading: list[Node] = []
        """The attributes and comments since the last item."""
        self.test_impls: set[int] = set()

    def on_attribute_item(self, node: Node) -> None:
        if node.child_by_field_name("inner") is None:
            self._leading.append(node)
        elif outline := self.outlines.get(self.current):
            first, last = outline.doc_lines or (line_of(node), 0)
            outline.doc_lines = first, max(last, _last_line(node))
            outline.docstring = (outline.docstring + "\n" + self._doc([node])).lstrip("\n")

    also_on_attribute_item: ClassVar = "line_comment block_comment"

    def on_inner_attribute_item(self, node: Node) -> None:
        if _TEST.match(self.text(node)[3:]) and (outline := self.outlines.get(self.current)):
            outline.is_test = True

    def _doc(self, comments: list[Node]) -> str:
        lines = (line for c in comments for line in self.field_text(c, "doc").splitlines() or [""])
        return "\n".join(line.removeprefix(" * ").removeprefix(" ").rstrip() for line in lines)

    def described(self, kind: ScopeKind, node: Node, body: Node | None = None) -> Outline:
        outline = self.outline(kind, node, body)
        above: list[Node] = []
        for leading in reversed(self._leading):
            start = (above[-1] if above else node).start_byte
            if leading.end_byte > start or self.source[leading.end_byte : start].strip():
                break
            above.append(leading)
        self._leading = []
        attributes = [n for n in above[::-1] if n.type == "attribute_item"]
        docs = [n for n in above[::-1] if n.child_by_field_name("outer")]
        outline.start_line = min([outline.start_line, *map(line_of, attributes + docs)])
        outline.decorators = tuple(one_line(self.text(n)[2:-1]) for n in attributes)
        if docs:
            outline.docstring = cleandoc(self._doc(docs)).strip()
            outline.doc_lines = line_of(docs[0]), _last_line(docs[-1])
        outline.is_test = self.current in self.test_impls or any(
            map(_TEST.match, outline.decorators)
        )
        return outline


def _last_line(node: Node) -> int:
    row, column = node.end_point
    return row + (column > 0)
