"""Takes out of C and C++ what the grammars cannot read unexpanded. Every byte keeps its place."""

import re
from bisect import bisect
from dataclasses import dataclass, field
from typing import NamedTuple

_COMMENT = rb"//[^\n]*|/\*.*?(?:\*/|\Z)"
_STRING = (
    rb'R"(?P<fence>\w{0,16})\(.*?(?:\)(?P=fence)"|\Z)'
    rb'|"(?:[^"\\\n]|\\.)*"?'
    rb"|'(?:[^'\\\n]|\\.\w{0,8})'"
)
_PROSE = re.compile(_COMMENT + b"|" + _STRING, re.DOTALL)
_DIRECTIVE = re.compile(rb"^[ \t]*(#)[ \t]*(\w*)((?:[^\n\\]|\\\n?)*)", re.MULTILINE)
_ARGUMENTS = rb"\((?:[^(){};]|\((?:[^(){};]|\([^(){};]*\))*\))*\)"
_MACRO = rb"_*[A-Z][A-Z0-9]*_[A-Z0-9_]+\b"
_NOISE = [
    re.compile(
        pattern.replace(b"<macro>", _MACRO).replace(b"<arguments>", _ARGUMENTS), re.MULTILINE
    )
    for pattern in (
        # `class EXPORT Name {`
        rb"\b(?:class|struct) +([A-Z_][A-Z0-9_]+(?:<arguments>)?) +(?!final\b)\w+"
        rb"\s*(?:final\s*)?(?:\{|:[^:])",
        rb"\bclass +(<macro>) +\w+;",
        # `EXPORT template <`, and `CONSTEXPR Name(int n) : n_(n) {}`
        rb"\b((?:<macro> +){1,4})(?=(?:template|auto|void|bool|static|inline|constexpr|explicit"
        rb"|friend|virtual|class|struct|enum|namespace|operator)\b|~|\w+<arguments>[\w\s]{0,30}:[^:])",
        # `template <class T, ENABLE_IF(x)>`, `[[noreturn]]` and gMock's methods
        rb"(,\s*<macro><arguments>)>",
        rb"(\[\[[a-z_:, ]+\]\]) ",
        rb"^[ \t]+(MOCK_\w*METHOD\w*<arguments>;)",
        # `MAP(XX)`, which stands for a list of fields or enumerators
        rb"^[ \t]*(<macro>\([A-Z_]+\))[ \t]*$",
        # `WRAP0(reset)` at the margin, which stands for a whole definition
        rb"^([A-Z][A-Z0-9]*[a-z]?<arguments>)[ \t]*(?=\n\s*(?:[A-Z]|\w+[ \n*]|\Z))",
        # `switch (kind) { CASE(A) CASE(B) }`
        rb"\{ ((?:[A-Z][A-Z0-9_]*\([\w, ]*\) ){2,})\}",
        # `INLINE static void f(`
        rb"^[ \t]*([A-Z_][A-Z0-9_]{2,}) +(?:static|extern|inline|void|int|bool|struct|unsigned)\b",
        # `container_of(p, struct s, member)` and `offsetof(struct s, member)`
        rb", (struct) \w+[,)]",
        rb"\((struct) \w+,",
        # `API(int) f(` and `API(int f(void))`
        rb"^(\w+_[A-Z]+\()[\w *]+(\))\s+\w+ ?\((?![^\n]*\)\n\w)",
        rb"^(<macro>\()\w[\w *]*[ *]\w+<arguments>(\))",
        # `int n GUARDED_BY(mu);`
        rb"[\w\]]\s+(\w*(?:GUARDED_BY|ACQUIRED_AFTER|ACQUIRED_BEFORE)<arguments>)",
        # `EXPORT int f(`
        rb"(?:^[ \t]*|> |\b(?:static|extern|inline|constexpr|explicit|friend|template) )"
        rb"(<macro>)[ \t]+"
        rb"(?!const\b[ *]*\w+ *[=;,)\[])[\w:<>]+[ \t*&]+[A-Za-z_]",
        # `int WINAPI f(`
        rb"[\w*] +(WINAPI|CALLBACK|NTAPI|APIENTRY|WSAAPI|PASCAL|[A-Z_]*CALL|[A-Z_]*CDECL) +\w+\(",
        rb"\b(?:void|int|char|bool)\** +(<macro>) +\w+\(",
        rb"\((WINAPI|CALLBACK|NTAPI|APIENTRY|WSAAPI|PASCAL) *\*",
        # `EXPORTED PyMODINIT_FUNC f(` at the margin: of two words before the name, one is no type.
        rb"^([A-Z][A-Z0-9_]{2,}) +(?!const\b|operator\b)\w+[ *]{0,4}[ *\n]\w+ ?\(",
        # `if (x) { BLEND_ON }`, which stands for statements. An initialiser would end with a `;`.
        rb"(?:\)|\belse) \{ (<macro>) \}(?= else\b|\n)",
        # `void printflike(1, 2)` or `char * API_CALL`, with the name on the next line
        rb"(?:\*|\b(?:void|int|char|bool)) (\w+\([\d, ]+\)|<macro>)\n\w+\(",
        # `f(PyObject *self UNUSED)`
        rb"\w[ *]{1,4}\w+ ((?:[A-Z_]+_)?UNUSED|__(?:maybe_|always_)?unused) *[,)]",
        # A macro on a line of its own, which stands for fields or opens a namespace.
        rb"(?<![^;{}\n])[ \t]*\n((?:[ \t]*<macro>[ \t]*\n)+)(?!\s*[|&+,)=?:]|[A-Z]?[a-z_]\w*\()",
    )
]
_TRAILING_MACROS = re.compile(
    rb"\)(?:\s+(?:const|override|noexcept))*((?:\s+%b(?:%b)?){1,4})\s*(?=[;{:]|override|= 0)"
    % (_MACRO, _ARGUMENTS)
)
_DECLARED_NAME = re.compile(rb"\b(?!(?:if|for|while|switch|return|else|case)\b)\w+ ?\Z")
_UNENDED_MACRO = re.compile(
    rb"^([ \t]*)(%b *%b)[ \t]*(?=\n\s*(?:[\w}]|\Z))" % (_MACRO, _ARGUMENTS), re.MULTILINE
)
_MAX_HEAD = 600
_MACRO_HEAD = re.compile(
    rb"^(?:[ \t]+(?=\w*TEST))?([A-Z][A-Z0-9_]{3,} ?" + _ARGUMENTS + rb")\s*\{", re.MULTILINE
)
_LOOP_MACRO = re.compile(
    rb"^[ \t]+(?=\w*(?:for_?each|FOR_?EACH))\w+ ?" + _ARGUMENTS + rb"( )\{", re.MULTILINE
)
_BLANKS = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))


class Directive(NamedTuple):
    word: str
    start: int
    end: int
    line: int
    code: str
    """What follows the word, with comments and the insides of strings blanked."""


@dataclass
class _Conditional:
    is_off: bool
    cuts: list[int] = field(default_factory=list)
    """Where each branch starts."""


class Preprocessed:
    def __init__(self, source: bytes) -> None:
        self.source = bytearray(source)
        """What is left to parse."""
        self.code = bytearray(_PROSE.sub(_without_prose, source))
        """The same without comments and strings, for patterns to match."""
        self.directives: list[Directive] = []
        """Each `#include` and `#define` in the branches that are read."""
        self.macro_heads: dict[int, int] = {}
        """The start and end of each `TEST(a, b)` or the like that has a body."""
        self._take_directives(_PROSE.sub(_on_one_line, source))
        for pattern in _NOISE:
            for match in pattern.finditer(bytes(self.code)):
                for group in range(pattern.groups):
                    self._blank(*match.span(group + 1))
        for match in _TRAILING_MACROS.finditer(bytes(self.code)):
            if self._ends_parameters(match.start()):
                self._blank(*match.span(1))
        for match in _UNENDED_MACRO.finditer(bytes(self.code)):
            self._end_statement(match)
        for match in _LOOP_MACRO.finditer(self.code):
            self.source[match.start(1)] = ord(";")
        for match in _MACRO_HEAD.finditer(bytes(self.code)):
            self._replace_head(*match.span(1))

    def _blank(self, start: int, end: int) -> None:
        self.source[start:end] = self.code[start:end] = self.code[start:end].translate(_BLANKS)

    def _ends_parameters(self, position: int) -> bool:
        """Tells `void f() LOCKS(mu);` from `if (x) LOCK(mu);` and `(void) LOCK(mu);`."""
        depth, limit = 0, max(position - _MAX_HEAD, 0)
        for start in range(position, limit, -1):
            depth += (self.code[start] == ord(")")) - (self.code[start] == ord("("))
            if not depth:
                before = self.code[max(start - 80, 0) : start]
                return bool(_DECLARED_NAME.search(before)) and not before.split()[-1].isupper()
        return False

    def _end_statement(self, match: re.Match[bytes]) -> None:
        """A macro with no `;` stands for definitions at the margin, and else for statements."""
        after = match.end(2) + (self.source[match.end(2)] == ord("\n"))
        if not match[1]:
            self._blank(*match.span(2))
        elif bytes(self.source[after : after + 1]) in (b" ", b"\t"):
            self.source[after] = ord(";")

    def _replace_head(self, start: int, end: int) -> None:
        self._blank(start, end)
        self.source[start : start + 5] = b"T f()"
        self.macro_heads[start] = end

    def _take_directives(self, code_by_directive: bytes) -> None:
        opened: list[_Conditional] = []
        line, counted = 1, 0
        for match in _DIRECTIVE.finditer(code_by_directive):
            word = match[2].decode()
            code = self.code[match.start(3) : match.end()].decode(errors="replace")
            start, end = match.start(1), match.end()
            line, counted = line + self.source.count(b"\n", counted, start), start
            self._blank(start, end)
            if word in ("include", "define"):
                self.directives.append(Directive(word, start, end, line, code))
            elif word.startswith("if"):
                opened.append(_Conditional(word == "if" and code.strip() == "0", [end]))
            elif word.startswith("el") and opened:
                opened[-1].cuts.append(end)
            elif word == "endif" and opened:
                self._choose_branches(opened.pop(), start)

    def _choose_branches(self, conditional: _Conditional, end: int) -> None:
        """All branches are read, unless each opens or closes the same bracket."""
        cuts = conditional.cuts
        branches = list(zip(cuts, [*cuts[1:], end], strict=True))
        if conditional.is_off:
            self._drop(*branches.pop(0))
        if len(branches) > 1 and not self._is_balanced(*branches[0]):
            self._drop(branches[1][0], end)

    def _drop(self, start: int, end: int) -> None:
        self._blank(start, end)
        first, last = (bisect(self.directives, at, key=lambda d: d.start) for at in (start, end))
        del self.directives[first:last]

    def _is_balanced(self, start: int, end: int) -> bool:
        count = self.code.count
        return all(count(a, start, end) == count(b, start, end) for a, b in (b"{}", b"()"))


def _on_one_line(match: re.Match[bytes]) -> bytes:
    """A directive goes on past the line ends inside a comment."""
    return b" " * len(match[0]) if match[0].startswith(b"/") else b'"' * len(match[0])


def _without_prose(match: re.Match[bytes]) -> bytes:
    blanked = match[0].translate(_BLANKS)
    return blanked if match[0].startswith(b"/") else b'"' + blanked[1:]
