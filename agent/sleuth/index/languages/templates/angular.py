"""Angular's templates, in a file or in a decorator, and the classes that they use.

An expression is rewritten as TypeScript in which `this` is the component.
"""

import posixpath
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from tree_sitter import Node

from sleuth.index import facts as f
from sleuth.index.languages.lines import Lines, blanked
from sleuth.index.languages.templates.markup import closing, pieces
from sleuth.index.languages.walker import child, line_of, parts

if TYPE_CHECKING:
    from sleuth.index.languages.typescript.modules import TypeScriptWalker

DECLARATIONS = "<angular>"
"""The package of components and directives by selector, and of pipes by `|` and their name."""

_BLOCK = re.compile(r"@(?:(?:else )?if|for|switch|case|defer)\s*(?=\()|@let\s+(\w+\s*=[^;]*)")
_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*+'|"[^"]*+"|`[^`]*+`|\|\||\?[.?]|\|\s*\w+|[\w$]+|\S""")
_DECLARED = re.compile(r"(?:\blet[ -]|\bas +|\s#|@for *\( *)([A-Za-z_$][\w$]*)")
_KEYWORDS = {"true", "false", "null", "undefined", "this", "typeof", "in", "let"}
_BINDING = ("[", "(", "bind-", "on-")


def declare(walker: "TypeScriptWalker", index: int, decorator: Node) -> None:
    """Reads the `@Component`, `@Directive` or `@Pipe` of a class."""
    given = child(child(child(decorator, "call_expression"), "arguments"), "object")
    for option in parts(given):
        key, node = walker.field_text(option, "key"), option.child_by_field_name("value")
        if node is None or not (value := walker.string(node)):
            continue
        if key == "selector":
            for selector in re.findall(r"(?:^|,)\s*([\w-]+)\s*(?=,|$)|(\[[\w-]+\])", value):
                walker.publish(DECLARATIONS, "".join(selector), walker.ref(index))
        elif key == "name":
            walker.publish(DECLARATIONS, f"|{value}", walker.ref(index))
        elif key == "templateUrl":
            path = posixpath.normpath(posixpath.join(posixpath.dirname(walker.path), value))
            walker.publish(DECLARATIONS, f"/{path}", walker.ref(index))
        elif key == "template":
            with walker.inside(index):
                read_template(walker, value, line_of(node), walker.this())


def read_template(walker: "TypeScriptWalker", markup: str, first_line: int, this: int) -> None:
    markup = re.sub(r"<!--[\s\S]*?(?:-->|\Z)", lambda comment: blanked(comment[0]), markup)
    lines, own = Lines(markup), _variables(markup)
    snippets, declared = [], []
    for offset, name, code in sorted(_parts(markup)):
        line = first_line + lines.at(offset) - 1
        if name:
            declared.append((name, line))
        else:
            statement, pipes = _as_typescript(code, own)
            snippets.append((line, statement))
            declared += [(pipe, line + code.count("\n", 0, at)) for at, pipe in pipes]
    roots = walker.parse_snippets(snippets)
    index = walker.define(f.FUNCTION, "", first_line)
    walker.receivers[index] = this

    def read() -> None:
        walker.locals = dict.fromkeys(own, f.UNKNOWN)
        walker.visit_all(roots)
        for name, line in declared:
            found = walker.search(walker.packages(DECLARATIONS), name)
            if name.startswith("|"):
                found = walker.attribute(walker.instance(found), "transform")
            walker.call(found, (), line, f.CALLS_IMPLICITLY)

    walker.later(index, read)


def _variables(markup: str) -> set[str]:
    """The names that the template declares. Its prose may say `as` and `let` too."""
    written = [markup[block.start() : end] for block, end in _blocks(markup)]
    for _, name, value in pieces(markup):
        if value is not None:
            written.append(f" {name} {value if name.startswith('*') else ''}")
    return set(_DECLARED.findall(";".join(written)))


def _blocks(markup: str) -> Iterator[tuple[re.Match[str], int]]:
    """Each `@let`, or head of a block such as `@if`, with the offset of its end."""
    at = 0
    while block := _BLOCK.search(markup, at):
        at = block.end() if block[1] else closing(markup, block.end())
        yield block, at


def _parts(markup: str) -> Iterator[tuple[int, str, str]]:
    """The offset of each possible selector or expression, and then the one or the other."""
    for offset, name, value in pieces(markup):
        if value is None:
            if "-" in name:
                yield offset, name, ""
            continue
        if name != name.lower():
            yield offset, f"[{name.strip('[]()*')}]", ""
        if name.startswith("*"):
            yield offset, "", _clauses(value)
        elif value.strip() and (not name or name.startswith(_BINDING)):
            yield offset, "", value
    for block, end in _blocks(markup):
        code = f"let {block[1]}" if block[1] else _clauses(markup[block.end() + 1 : end])
        yield block.start(), "", code


def _clauses(written: str) -> str:
    """Such as `let item of items; trackBy: key`, or `user$ | async as user; else loading`."""
    found: list[str] = []
    for clause in written.split(";"):
        if loop := re.match(r"(?s)(\s*)(?:let\s+)?(\w+)\s+of\s(.*)", clause):
            clause = f"{loop[1]}let [{loop[2]}] = [...({loop[3]})]"
        elif re.match(
            r"\s*(?:let|as|on|prefetch|hydrate)\s" + r"|\s*\w+\s+as\s" * bool(found), clause
        ):
            clause = blanked(clause)
        else:
            clause = re.sub(r"^(\s*)(?:(?:else|then|track|when)\s|\w+\s*:)", r"\1", clause)
            clause = re.sub(r"\sas\s+\w+", "", clause)
        found.append(clause)
    return ";".join(found)


def _as_typescript(code: str, own: set[str]) -> tuple[str, list[tuple[int, str]]]:
    """With the offset and name of each pipe. Its arguments become the operands of a `|`."""
    pipes: list[tuple[int, str]] = []
    opened = [""]
    """Each open bracket, followed by the `|` of a pipe and each `?` that awaits its `:`."""
    previous = ""

    def rewritten(match: re.Match[str]) -> str:
        nonlocal previous
        token, before, previous = match[0], previous, match[0]
        if token in ("(", "[", "{"):
            opened.append(token)
        elif token in (")", "]", "}") and len(opened) > 1:
            opened.pop()
        elif token in (",", ";"):
            opened[-1] = opened[-1].rstrip("|?")
        elif token == "?":
            opened[-1] += token
        elif token == ":":
            if opened[-1].endswith("|"):
                return "|"
            opened[-1] = opened[-1].removesuffix("?")
        elif token[0] == "|" and token[-1] != "|":
            pipes.append((match.start(), f"|{token[1:].strip()}"))
            opened[-1] += "" if opened[-1].endswith("?") else "|"
            return f"{blanked(token)}|0"
        elif token.replace("$", "_").isidentifier() and before not in (".", "?."):
            is_key = before in ("{", ",") and opened[-1] == "{"
            if not (is_key or token in own or token in _KEYWORDS or token[0] == "$"):
                return f"this.{token}"
        return token

    statement = _TOKEN.sub(rewritten, code)
    return f"({statement})" if statement.lstrip().startswith("{") else statement, pipes
