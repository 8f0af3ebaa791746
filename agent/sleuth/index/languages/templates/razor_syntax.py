"""Divides a Razor file into its directives, its `@code` blocks, and its markup as statements."""

import re

from sleuth.index.languages.lines import Lines
from sleuth.index.languages.templates.markup import closing

_DIRECTIVES = """using namespace model inject inherits implements layout page typeparam attribute
    rendermode addTagHelper removeTagHelper tagHelperPrefix preservewhitespace"""
_DIRECTIVE = re.compile(rf"({'|'.join(_DIRECTIVES.split())})(?!\S|[ \t]*\()[ \t]*(.*)")
_STATEMENT = re.compile(r"(?:if|foreach|for|while|switch|using|lock)\s*\(|(?:do|try)\s*\{")
_CONTINUES = re.compile(r"\s*(?:else|catch|finally)\b")
_MEMBERS = re.compile(r"(?:code|functions)\s*\{")
_NAME = re.compile(r"(?:await +)?[^\W\d]\w*")
_STEP = re.compile(r"[?!]?\.[^\W\d]\w*|<[\w., ]+>(?=\()|\??[(\[]")
_IN_MARKUP = re.compile(
    r"@\*[\s\S]*?(?:\*@|\Z)|@@"
    r'|\s(?:@(?:on\w+|bind[\w-]*|ref|key)(?::(?!event|format)\w+)?|On[A-Z]\w*)="(?P<value>[^"@][^"]*)"'
    r"|\s@[\w:-]+=|(?<!\w)(?P<at>@)|<(?P<end>/?)(?P<tag>[A-Za-z][\w.:-]*)|/>|>|\n"
)
_IN_CODE = re.compile(
    r"""//.*|/\*[\s\S]*?\*/|@\*[\s\S]*?\*@|@"[^"]*"|"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)'|[{}]"""
    r"|(?:(?<=[{};:])|^)[ \t]*+(?P<markup><[A-Za-z]|@(?!\*))",
    re.MULTILINE,
)
_MARKUP_START = re.compile(r"[ \t]*(<(?=[A-Za-z])|@:|@(?!\*))")
_VOID = {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source"}


class RazorSource:
    def __init__(self, text: str, has_components: bool) -> None:
        self._text, self._lines, self._has_components = text, Lines(text), has_components
        self.directives: list[tuple[int, str, str]] = []
        """The line of each, its word, and the rest of it."""
        self.members: list[tuple[int, str]] = []
        """The first line and the text of each `@code` block, with its braces."""
        self._written: list[str] = []
        self._line = 1
        self._markup(0, "")
        self.statements = "".join(self._written)
        """C# in which each thing keeps its line."""

    def _write(self, offset: int, code: str) -> None:
        skipped = max(self._lines.at(offset) - self._line, 0)
        self._written += ["\n" * skipped, code]
        self._line += skipped + code.count("\n")

    def _markup(self, at: int, until: str) -> int:
        """Reads to the end of the `element` or the `line` that starts here, or else of the text."""
        text, outer, depth, in_tag = self._text, "", 0, ""
        while match := _IN_MARKUP.search(text, at):
            at = match.end()
            if match["at"]:
                at = self._transition(at)
            elif match["value"]:
                self._write(match.start("value"), f"_ = {match['value']};")
            elif tag := match["tag"]:
                outer, in_tag = outer or tag, tag
                depth += (tag == outer and tag not in _VOID) * (-1 if match["end"] else 1)
                if self._has_components and tag[0].isupper() and not match["end"]:
                    self._write(match.start(), f"new {tag}();")
            elif match[0] in (">", "/>") and in_tag:
                depth -= match[0] == "/>" and in_tag == outer
                in_tag = ""
                if until == "element" and depth <= 0:
                    return at
            elif match[0] == "\n" and until == "line":
                return at
        return len(text)

    def _transition(self, at: int) -> int:
        """Reads what follows an `@`."""
        text = self._text
        starts_line = not text[text.rfind("\n", 0, at) + 1 : at - 1].strip()
        if starts_line and (directive := _DIRECTIVE.match(text, at)):
            self.directives.append((self._lines.at(at), directive[1], directive[2].strip(" ;\t")))
            return directive.end()
        if block := _MEMBERS.match(text, at):
            around = self._written, self._line
            self._written, self._line = [], self._lines.at(at)
            end = self._code(block.end() - 1)
            self.members.append((self._lines.at(at), "".join(self._written)))
            self._written, self._line = around
            return end
        if text.startswith("{", at):
            return self._code(at, keeps_braces=False)
        if _STATEMENT.match(text, at):
            return self._code(at)
        if text.startswith("(", at):
            end = closing(text, at) + 1
        elif name := _NAME.match(text, at):
            end = name.end()
            while step := _STEP.match(text, end):
                end = closing(text, step.end() - 1) + 1 if step[0][-1] in "([" else step.end()
        else:
            return at
        self._write(at, f"_ = {text[at:end]};")
        return end

    def _code(self, at: int, keeps_braces: bool = True) -> int:
        """Copies C# up to the brace that ends it. The names of an `@{ }` block outlive it."""
        text, depth, start, copied = self._text, 0, at, at + (not keeps_braces)
        head = _STATEMENT.match(text, at)
        at = closing(text, head.end() - 1) if head and head[0].endswith("(") else at
        while match := _IN_CODE.search(text, at):
            at = match.end()
            if match["markup"] or match[0].startswith("@*"):
                self._write(copied, text[copied : match.start()])
                copied = at = self._leave_code(match) if match["markup"] else at
            depth += (match[0] == "{") - (match[0] == "}")
            if match[0] == "}" and depth <= 0 and not (head and _CONTINUES.match(text, at)):
                self._write(copied, text[copied : at - (not keeps_braces)])
                self._write(at, " while (true);" * text.startswith("do", start))
                return at
        self._write(copied, text[copied:])
        return len(text)

    def _leave_code(self, match: re.Match[str]) -> int:
        """Reads the markup that starts here, and all that follows it directly."""
        at = match.start("markup")
        while start := _MARKUP_START.match(self._text, at):
            if start[1] == "@:":
                return self._markup(start.end(), "line")
            is_tag = start[1] == "<"
            at = (
                self._markup(start.start(1), "element") if is_tag else self._transition(start.end())
            )
        return at
