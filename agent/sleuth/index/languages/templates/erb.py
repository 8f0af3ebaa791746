"""ERB: the Ruby in its tags, with the helpers, controller and partials that Rails gives a view."""

import posixpath
import re

from tree_sitter import Node

from sleuth.index import facts as f
from sleuth.index.languages.lines import blanked
from sleuth.index.languages.ruby.definitions import RubyWalker
from sleuth.index.languages.ruby.expressions import HELPERS, ROOT
from sleuth.index.languages.walker import line_of

_PIECE = re.compile(r"<%(?![%#])[-=]*(?P<code>[\s\S]*?)(?:-?%>|\Z)|<%#[\s\S]*?(?:%>|\Z)|<?[^<]*")
_PARTIAL = re.compile(r"""render[ (]+(?::?partial(?::| =>) *)?["']([\w/]+)["']""")
_LOCALS = re.compile(r"<%#\s*locals:(.*)")
_PARTIALS = "<partials>"


def _as_ruby(piece: re.Match[str]) -> str:
    code = piece["code"]
    if code is None or (code.lstrip().startswith("#") and "\n" not in code.strip()):
        return blanked(piece[0])
    return code + ";" * piece[0].endswith("%>")


class ErbWalker(RubyWalker):
    def __init__(self, path: str, text: str, language: str) -> None:
        super().__init__(path, _PIECE.sub(_as_ruby, text), language)
        self._folder, name = posixpath.split(f"/{path}".partition("/views/")[2])
        self.definitions[0].stars += self.packages(HELPERS)
        if name.startswith("_"):
            stem, declared = name[1:].partition(".")[0], _LOCALS.search(text)
            self.publish(_PARTIALS, f"{self._folder}/{stem}", self.ref(0))
            given = re.findall(r"(\w+):", declared[1]) if declared else [stem]
            self.locals = dict.fromkeys(given, f.UNKNOWN)

    def on_instance_variable(self, node: Node) -> int:
        """That of `Admin::LineItemsController`, for the views in `admin/line_items`."""
        *modules, name = (step.title().replace("_", "") for step in self._folder.split("/"))
        controller = self.search(self.packages(ROOT + "::".join(modules)), f"{name}Controller")
        value = self.attribute(self.instance(controller), self.text(node))
        return self.use(f.READS, value, line_of(node))

    def on_call(self, node: Node) -> int:
        if partial := _PARTIAL.match(self.text(node)):
            name = partial[1] if "/" in partial[1] else f"{self._folder}/{partial[1]}"
            self.use(f.IMPORTS, self.search(self.packages(_PARTIALS), name), line_of(node))
        return super().on_call(node)
