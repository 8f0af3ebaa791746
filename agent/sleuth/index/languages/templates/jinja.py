"""Django and Jinja templates: blocks, macros, other templates, and the Python that they name.

The variables that a view passes are unknown here, so each attribute of one is a site. The
expressions are not Python, and their tokens say enough, so nothing is parsed.
"""

import re

from sleuth.index import facts as f
from sleuth.index.languages.lines import Lines
from sleuth.index.languages.namespaces import PackageSearch
from sleuth.index.languages.outline import Outline, one_line
from sleuth.index.languages.templates.jinja_names import TEMPLATE, library
from sleuth.index.parsed import Parsed

_TAG = re.compile(
    r"\{(?:#[\s\S]*?(?:#\}|\Z)"
    r"|%[-+]?\s*(?P<raw>comment|verbatim|raw)\b[\s\S]*?(?:\{%[-+]?\s*end(?P=raw)\b|\Z)"
    r"|%[-+]?\s*(?P<word>\w+)(?P<rest>[\s\S]*?)(?:[-+]?%\}|\Z)"
    r"|\{(?P<value>[\s\S]*?)(?:\}\}|\Z))"
)
_NAME = re.compile(
    r"""\"[^"]*"|'[^']*'|(?:(?P<mark>[|.])\s*+)?(?<!\w)(?P<name>[^\W\d]\w*)(?P<call>\(?)"""
)
_FIRST_STRING = re.compile(r"""\s*["']([^"'\n]+)["']""")
_BUILTINS = """and or not in is if else super caller range dict loop varargs _ gettext ngettext
    url_for get_flashed_messages add date time default length lower upper title first last join
    safe escape e int float list string format slice sort map select items replace round trim
    truncate random sum min max count reverse unique indent center cut slugify urlencode pluralize
    yesno floatformat capfirst tojson elif for empty set with url static trans translate cycle now
    blocktrans blocktranslate plural csrf_token firstof filter call do autoescape spaceless"""
_OF_CONTAINERS = frozenset({"items", "keys", "values", "all", "count", "first", "last", "super"})


class JinjaReader(PackageSearch):
    builtins = frozenset(_BUILTINS.split())

    def __init__(self, path: str, text: str, language: str) -> None:
        super().__init__(path, text, language)
        self._text, self._lines = text, Lines(text)
        self._opened: list[tuple[str, int]] = []
        """The word that ends each open block or macro, with the definition around it."""
        self.definitions[0].stars = self.packages(library(""))

    def run(self) -> Parsed:
        for tag in _TAG.finditer(self._text):
            if tag["word"]:
                self._statement(tag)
            elif tag["value"]:
                self._expression(*tag.span("value"))
        return self.finish()

    def _statement(self, tag: re.Match[str]) -> None:
        word, rest, line = tag["word"], tag["rest"], self._lines.at(tag.start())
        if word in ("block", "macro"):
            self._open(word, rest, line)
        elif word.startswith("end"):
            if self._opened and self._opened[-1][0] == word:
                self.outlines[self.user].end_line = self._lines.at(tag.end() - 1)
                self.user = self.current = self._opened.pop()[1]
        elif word == "load":
            names = rest.rpartition(" from ")[2].split()
            self.definitions[0].stars += self.packages(*map(library, names))
        elif word in ("extends", "include", "import", "from"):
            self._import(word, tag, line)
        else:
            if word not in self.builtins:
                self.call(self.add(f.Free(0, word, False)), (), line)
            self._expression(*tag.span("rest"))

    def _open(self, word: str, rest: str, line: int) -> None:
        if name := re.match(r"\s*([\w-]+)", rest):
            head = one_line(f"{word} {rest}")
            outline = Outline(
                "function" if word == "macro" else "section", line, self.last_line, head
            )
            index = self.define(f.FUNCTION, name[1], line, outline)
            if word == "macro":
                self.add_member(0, name[1], self.ref(index))
            self._opened.append((f"end{word}", self.current))
            self.user = self.current = index

    def _import(self, word: str, tag: re.Match[str], line: int) -> None:
        name = _FIRST_STRING.match(tag["rest"])
        if word in ("extends", "include") or not name:
            self._expression(*tag.span("rest"))
        if not name:
            return
        module, after = TEMPLATE + name[1], tag["rest"][name.end() :]
        whole = self.import_module(module, line)
        if word == "import" and (alias := re.search(r"\bas\s+(\w+)", after)):
            self.add_member(0, alias[1], whole)
        for macro, local in re.findall(r"(?:import|,)\s*(\w+)(?:\s+as\s+(\w+))?", after):
            if word == "from":
                self.add_member(0, local or macro, self.import_name(module, macro, line))

    def _expression(self, start: int, end: int) -> None:
        value = f.UNKNOWN
        for match in _NAME.finditer(self._text, start, end):
            mark, name, is_called = match["mark"], match["name"], match["call"]
            if name is None:
                continue
            if mark == "." and name not in _OF_CONTAINERS:
                value = self.attribute(value, name)
            elif mark == "." or name in ("loop", "forloop"):
                value = f.EXTERNAL if mark != "." else f.UNKNOWN
                continue
            elif mark or is_called or name in self.definitions[0].members:
                value = self.add(f.Free(0, name, name in self.builtins))
            else:
                value = f.UNKNOWN
                continue
            line = self._lines.at(match.start("name"))
            if is_called or mark == "|":
                self.call(value, (), line)
                value = f.UNKNOWN
            else:
                self.use(f.READS, value, line)
