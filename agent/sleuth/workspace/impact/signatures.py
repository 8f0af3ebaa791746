"""Whether a call's arguments fit a function's parameters, judged from the text of both."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from sleuth.graph import Scope

_STRING = r'"""(?s:.*?)"""|\'\'\'(?s:.*?)\'\'\'|"(?:[^"\\\n]|\\.)*"|`[^`]*`'
_QUOTED = r"'(?:[^'\\\n]|\\.)*'"
_TOKENS = {
    "python": re.compile(rf"{_STRING}|{_QUOTED}|#.*|->|(?s:.)"),
    "rust": re.compile(rf"{_STRING}|'(?:[^'\\\n]|\\.)'|//.*|[-=]>|(?s:.)"),
    "": re.compile(rf"{_STRING}|{_QUOTED}|//.*|/\*(?s:.*?)\*/|[-=]>|<-|(?s:.)"),
}
_KEYWORD = {"python": r"(\w+)\s*=(?!=)", "kotlin": r"(\w+)\s*=(?!=)", "csharp": r"(\w+)\s*:(?!:)"}
_KEYWORD["php"] = _KEYWORD["csharp"]
_UNCHECKED = {"javascript", "ruby"}
"""JavaScript takes any number of arguments, and Ruby's calls need no brackets."""
_RECEIVER = re.compile(r"(?:&\s*(?:'\w+\s+)?)?(?:mut\s+)?self\b|this\b")
_MAX_CHARS = 5_000


@dataclass(slots=True)
class Parameters:
    positional: list[str] = field(default_factory=list)
    """Their names, where a call can use them."""
    keywords: set[str] = field(default_factory=set)
    required: set[str] = field(default_factory=set)
    takes_more: bool = False
    takes_any_keyword: bool = False

    def misfit(self, arguments: list[str], language: str) -> str | None:
        """Why the call fails. None if it fits, or if a spread hides its arguments."""
        if any(one.startswith(("*", "...")) or one.endswith("...") for one in arguments):
            return None
        named = (re.match(_KEYWORD.get(language, "$^"), one) for one in arguments)
        keywords = [found[1] for found in named if found]
        count = len(arguments) - len(keywords)
        if count > len(self.positional) and not self.takes_more:
            return f"is passed {count} by position, and now takes {len(self.positional)}"
        if not self.takes_any_keyword and (unknown := set(keywords) - self.keywords):
            return f"no longer takes {min(unknown)}"
        if missing := self.required - {*self.positional[:count], *keywords}:
            return f"now needs {', '.join(sorted(missing))}"
        return None


def parameters_of(scope: Scope, text: str) -> Parameters | None:
    """None where calls cannot be checked. `text` is the scope's source."""
    if scope.kind not in ("function", "method") or scope.language in _UNCHECKED:
        return None
    is_python = scope.language == "python"
    lead = r"def\s+" if is_python else ""
    items = next(
        bracketed_after(lead + re.escape(scope.name), text, scope.language, types=True), None
    )
    if items is None:
        return None
    is_static = any("staticmethod" in decorator for decorator in scope.decorators)
    if items and (
        scope.kind == "method" and not is_static if is_python else _RECEIVER.match(items[0])
    ):
        items = items if items[0].startswith("*") else items[1:]
    found, by_keyword_only = Parameters(), False
    for item in items:
        if is_python and item.startswith("**"):
            found.takes_any_keyword = True
        elif is_python and item == "/":
            found.keywords.clear()
        elif (is_python and item.startswith("*")) or re.search(
            r"\.\.\.(?![\],])$|\.\.\.\s*[\w$*\[]|^(vararg|params) ", item.partition("=")[0]
        ):
            found.takes_more, by_keyword_only = item != "*", True
        elif item != "void":
            name = _name(item, scope.language)
            found.keywords.add(name)
            if not by_keyword_only:
                found.positional.append(name)
            if not re.search(r"=(?!>)|^\w+\?", item):
                found.required.add(name)
    return found


def _name(item: str, language: str) -> str:
    words: list[str] = re.findall(r"\w+", re.split("[:=]", item.replace("::", " "))[0]) or [item]
    return words[0] if language == "go" else words[-1]


def bracketed_after(
    name: str, text: str, language: str, *, types: bool = False
) -> Iterator[list[str]]:
    """For each `name(…)`, what stands between its commas. With `types`, `<…>` nests too."""
    tokens = _TOKENS.get(language, _TOKENS[""])
    angles = types and language not in ("python", "go")
    for start in re.finditer(
        rf"(?<![\w$]){name}\s*(?:<[^()]{{0,200}}>|\[[^()]{{0,200}}\])?\(", text
    ):
        items, depth = [""], 0
        for token in (
            found[0] for found in tokens.finditer(text, start.end(), start.end() + _MAX_CHARS)
        ):
            depth += token in ("(", "[", "{") or (angles and token == "<")
            depth -= token in (")", "]", "}") or (angles and token == ">")
            if depth < 0:
                yield [item.strip() for item in items if item.strip()]
                break
            if token == "," and not depth:
                items.append("")
            elif len(token) == 1 or token in ("=>", "->"):
                items[-1] += token
            elif token[0] in "\"'`":
                items[-1] += '""'
