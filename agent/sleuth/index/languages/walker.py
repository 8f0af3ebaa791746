"""The base of every language unit: parses with tree-sitter and sends nodes to their handlers."""

import re
import time
from collections.abc import Callable, Iterable
from functools import cache
from itertools import pairwise
from typing import Any, ClassVar, Final

from tree_sitter import Language, Node, Parser, Range

from sleuth.graph import ScopeKind
from sleuth.index import facts as f
from sleuth.index.languages.closures import LOOK_BACK, Closure, closure_after
from sleuth.index.languages.namespaces import PackageSearch
from sleuth.index.languages.outline import Outline, one_line
from sleuth.index.parsed import Parsed

PARSE_SECONDS = 10
MAX_DEPTH: Final = 100
_CHUNK: Final = 4096
_FEW_CHILDREN: Final = 5
"""So many are quicker to fetch one by one: `named_children` makes an object of each token too."""
_SYNTAX_ERROR: Final = "syntax error near line {}; the code around it is indexed"
_COMMENT_MARKS: Final = re.compile(
    r"^[ \t]*(?:/\*+!?|//+!?|#+|^--+|\*+(?!/))? ?|[ \t]*\*+/$", re.MULTILINE
)


class TooSlowError(Exception):
    """The file has used up its time."""


@cache
def _language(grammar: Callable[[], object]) -> Language:
    return Language(grammar())


def line_of(node: Node) -> int:
    return node.start_point[0] + 1


def parts(node: Node | None) -> list[Node]:
    """The named children, without comments."""
    if node is None:
        return []
    count = node.named_child_count
    if count > _FEW_CHILDREN:
        return [c for c in node.named_children if not c.is_extra or c.is_error]
    found = []
    for position in range(count):
        if (c := node.named_child(position)) and (not c.is_extra or c.is_error):
            found.append(c)
    return found


def child(node: Node | None, *types: str) -> Node | None:
    return next((c for c in node.children if c.type in types), None) if node else None


def children(node: Node | None, *types: str) -> list[Node]:
    return [c for c in node.children if c.type in types] if node else []


class Walker(PackageSearch):
    """A method `on_x(node)` handles nodes of type `x`, and returns the value's expression or None.

    A class variable `also_m` lists further types of node for the method `m`. A node with no handler
    has its children visited, and an unknown value.
    """

    literals: ClassVar[frozenset[str]] = frozenset()
    """Types of node that hold no use and whose value is not the repository's."""
    top_level: ClassVar[re.Pattern[bytes] | None] = None
    """Matches where a definition surely starts, so that parsing can resume after an error."""
    comment_marks: ClassVar[tuple[bytes, ...]] = (b"*/", b"//", b"#")
    _handlers: ClassVar[dict[str, Callable[[Any, Node], int | None]]]

    def __init_subclass__(cls) -> None:
        cls._handlers = dict.fromkeys(cls.literals, lambda self, node: f.EXTERNAL)
        for owner in reversed(cls.__mro__):
            for name, member in vars(owner).items():
                if name.startswith("on_"):
                    cls._handlers[name.removeprefix("on_")] = member
                elif name.startswith("also_"):
                    method = getattr(owner, name.removeprefix("also_"))
                    cls._handlers |= dict.fromkeys(member.split(), method)

    def __init__(self, path: str, text: str, language: str) -> None:
        super().__init__(path, text, language)
        self.source = text.encode(errors="replace")
        self._ascii = text if text.isascii() else ""
        self._handler_of = self._handlers  # compiled code is slow to read a class variable
        self.depth = 0
        self.closures: set[int] = set()
        """The functions that have a scope although the source gives them no name."""
        self._started = time.monotonic(), time.process_time()

    def grammar(self) -> Callable[[], object]:
        """The function of the grammar's wheel that gives the language."""
        raise NotImplementedError

    def begin(self, root: Node) -> None:
        """Runs before any node is visited."""

    def mend(self, source: bytes) -> bytes:
        """The source with valid syntax that the grammar lacks blanked out, byte for byte."""
        return source

    def run(self) -> Parsed:
        try:
            roots = self._roots()
        except TooSlowError:
            self.problem = f"parsing took over {PARSE_SECONDS} s, so its definitions are missing"
            return self.finish()
        self.begin(roots[0])
        for root in roots:
            self.read_file(root)
        return self.finish()

    def read_file(self, root: Node) -> None:
        self.visit_all(root.named_children)

    # Parsing

    def _is_late(self) -> bool:
        """The limit is on CPU time, so that a busy machine loses nothing. That clock is slow."""
        wall, cpu = self._started
        return time.monotonic() - wall > PARSE_SECONDS and time.process_time() - cpu > PARSE_SECONDS

    def parse(self, source: bytes, span: Range | None = None) -> Node:
        def read(offset: int, _: object) -> bytes:
            # Ending the input early is what stops the parser.
            return b"" if self._is_late() else source[offset : offset + _CHUNK]

        parser = Parser(_language(self.grammar()), included_ranges=[span] if span else None)
        root = parser.parse(read).root_node
        if self._is_late():
            raise TooSlowError
        return root

    def parse_snippets(self, snippets: list[tuple[int, str]]) -> list[Node]:
        """Parses code that stands for part of the file, each piece alone and as if at its line."""
        encoded = [code.encode(errors="replace") + b"\n" for _, code in snippets]
        start = len(self.source) + 1
        self.source += b"\n" + b"".join(encoded)
        self._ascii = self.source.decode() if self.source.isascii() else ""
        roots = []
        for (line, _), code in zip(snippets, encoded, strict=True):
            end, last = start + len(code), line - 1 + code.count(b"\n")
            roots.append(self.parse(self.source, Range((line - 1, 0), (last, 0), start, end)))
            if roots[-1].has_error and not self.problem:
                self.problem = _SYNTAX_ERROR.format(min(_error_line(roots[-1]), self.last_line))
            start = end
        return roots

    def _roots(self) -> list[Node]:
        source = self.source
        root = self.parse(source)
        if root.has_error and (mended := self.mend(source)) != source:
            source, root = mended, self.parse(mended)
        if not root.has_error:
            return [root]
        roots = self._resume(source, root)
        line = _error_line(next((r for r in roots if r.has_error), root))
        self.problem = _SYNTAX_ERROR.format(line)
        return roots

    def _resume(self, source: bytes, root: Node) -> list[Node]:
        """Parses anew from each definition that an error has swallowed."""
        if self.top_level is None:
            return [root]
        broken = [root] if root.is_error else [c for c in root.children if c.has_error]
        cuts = {
            match.start()
            for node in broken
            for match in self.top_level.finditer(source, node.start_byte, node.end_byte)
        }
        roots = []
        row = 0
        for start, end in pairwise(sorted({0, len(source), *cuts})):
            end_row = row + source.count(b"\n", start, end)
            column = end - source.rfind(b"\n", 0, end) - 1
            roots.append(self.parse(source, Range((row, 0), (end_row, column), start, end)))
            row = end_row
        return roots or [root]

    # Visiting

    def visit(self, node: Node | None) -> int:
        """Records what is in a node, and gives its value."""
        if node is None:
            return f.UNKNOWN
        handler = self._handler_of.get(node.type) or Walker._visit_children
        if self.depth >= MAX_DEPTH:
            return self.nested(handler, node)
        # `nested`, written out: this is the hottest path.
        self.depth += 1
        value = handler(self, node)
        self.depth -= 1
        return value or f.UNKNOWN

    def nested(self, handler: Callable[[Any, Node], int | None], node: Node) -> int:
        """Calls an unbound method on a node. Recursion must go through here, to be bounded."""
        if self.depth >= MAX_DEPTH:
            self.problem = (
                f"code nested over {MAX_DEPTH} deep near line {line_of(node)} is not read"
            )
            return f.UNKNOWN
        self.depth += 1
        value = handler(self, node)
        self.depth -= 1
        return value or f.UNKNOWN

    def _visit_children(self, node: Node) -> None:
        self.visit_all(node.named_children)

    def visit_all(self, nodes: list[Node]) -> None:
        # A loop rather than recursion, so that a long chain of operators has no depth.
        handlers = self._handler_of
        stack = nodes[::-1]
        while stack:
            node = stack.pop()
            if (handler := handlers.get(node.type)) is None:
                if (count := node.named_child_count) == 1 and (only := node.named_child(0)):
                    stack.append(only)
                elif count:
                    stack += reversed(node.named_children)
            elif self.depth < MAX_DEPTH:
                self.depth += 1
                handler(self, node)
                self.depth -= 1
            else:
                self.nested(handler, node)

    def field(self, node: Node, name: str) -> int:
        return self.visit(node.child_by_field_name(name))

    def branch(self, node: Node | None, narrowed: Iterable[tuple[str, int]] = ()) -> int:
        """Visits code that may not run, where some names are known to have a narrower type."""
        before, narrower = self.locals.copy(), dict(narrowed)
        for name in narrower:
            before.setdefault(name, self.lookup(name))
        self.locals.update(narrower)
        value = self.visit(node)
        for name, held in narrower.items():  # the test says nothing of the code after the branch
            if self.locals.get(name) == held:
                self.locals[name] = before[name]
        self.merge(before)
        return value

    def closure_at(self, node: Node) -> Closure | None:
        before = self.source[max(node.start_byte - LOOK_BACK, 0) : node.start_byte]
        return closure_after(before.decode(errors="replace"), self.is_test)

    def define_closure(self, node: Node, flags: int = 0) -> int:
        """A function that is written in place. It has a scope if it is a handler or a test."""
        if (closure := self.closure_at(node)) is None:
            return self.define(f.FUNCTION, "", line_of(node), flags=flags)
        outline = self.outline("function", node)
        outline.start_line -= closure.head.count("\n")
        outline.signature = one_line(closure.head + self.text(node).partition("\n")[0]).rstrip(" {")
        outline.is_test = closure.is_test
        index = self.define(f.FUNCTION, one_line(closure.name), line_of(node), outline, flags)
        self.closures.add(index)
        return index

    # Text

    def text(self, node: Node | None) -> str:
        if node is None:
            return ""
        if self._ascii:
            return self._ascii[node.start_byte : node.end_byte]
        return self.source[node.start_byte : node.end_byte].decode("utf-8", "replace")

    def field_text(self, node: Node, name: str) -> str:
        return self.text(node.child_by_field_name(name))

    def outline(self, kind: ScopeKind, node: Node, body: Node | None = None) -> Outline:
        """The lines of `node`, with its text up to `body` as the signature."""
        end = min(body.start_byte if body else node.end_byte, node.start_byte + 2000)
        signature = one_line(self.source[node.start_byte : end].decode(errors="replace"))
        start = min(line_of(node), self.last_line)
        row, column = node.end_point
        last = min(max(start, row + (column > 0)), self.last_line)
        return Outline(kind, start, last, signature.rstrip(" :;{,"))

    def add_doc_comment(self, outline: Outline, node: Node, marks: tuple[str, ...]) -> None:
        """Takes the comments right above `node` that start with one of `marks` as its docstring."""
        found: list[Node] = []
        top = node
        while self._follows_comment(top) and (above := top.prev_sibling):
            own_line = not self.source[
                above.start_byte - above.start_point[1] : above.start_byte
            ].strip()
            if "comment" not in above.type or not own_line or line_of(top) - above.end_point[0] > 2:
                break
            top = above
            if self.text(above).startswith(marks):
                found.insert(0, above)
                if self.text(above).startswith("/*"):
                    break
            elif found:
                break
        if found:
            text = "\n".join(self.text(comment).rstrip("\n") for comment in found)
            outline.docstring = _COMMENT_MARKS.sub("", text).strip()
            outline.start_line = line_of(found[0])
            outline.doc_lines = (outline.start_line, outline.start_line + text.count("\n"))

    def _follows_comment(self, node: Node) -> bool:
        """A cheap guess from the text, as finding a sibling takes time in a long body."""
        line_start = node.start_byte - node.start_point[1]
        above = self.source.rfind(b"\n", 0, max(line_start - 1, 0)) + 1
        text = self.source[max(above, node.start_byte - 2000) : node.start_byte]
        return any(mark in text for mark in self.comment_marks)


def _error_line(node: Node) -> int:
    while not node.is_error and (child := next((c for c in node.children if c.has_error), None)):
        node = child
    return line_of(node)
