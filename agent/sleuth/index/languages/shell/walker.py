"""A script's functions and variables, and the commands that use them."""

import re
from collections.abc import Callable
from itertools import takewhile

import tree_sitter_bash
from tree_sitter import Node

from sleuth.index import facts as f
from sleuth.index.languages.unplaced import UNPLACED
from sleuth.index.languages.walker import Walker, child, line_of, parts

_COMPUTED_FOLDER = re.compile(r".*(?:[)}`]|\$\w+)/", re.DOTALL)
_PLAIN = re.compile(r"[\w./~:+@-]+")
_COMMAND_FOLLOWS = re.compile(r"-[a-z]*c[a-z]*")
_SETS_A_VARIABLE = ("declaration_command", "for_statement")
_RUNS_ITS_ARGUMENT = {"bash", "sh", "zsh", "exec", "time", "trap"}


class ShellWalker(Walker):
    """A variable is bound as `$name`, apart from the functions."""

    def grammar(self) -> Callable[[], object]:
        return tree_sitter_bash.language

    def on_function_definition(self, node: Node) -> None:
        name, body = self.field_text(node, "name"), node.child_by_field_name("body")
        outline = self.outline("function", node, body)
        self.add_doc_comment(outline, node, ("# ", "##", "#\t"))
        index = self.define(f.FUNCTION, name, line_of(node), outline)
        self.add_member(0, name, self.ref(index))
        self.publish(UNPLACED, name, f.UNKNOWN)
        self.later(index, lambda: self.visit(body))

    def on_declaration_command(self, node: Node) -> None:
        is_local = self.current and node.children[0].type in ("local", "declare", "typeset")
        for part in parts(node):
            self.visit(part)
            if is_local:
                self.locals[self.field_text(part, "name") or self.text(part)] = f.UNKNOWN

    def on_variable_assignment(self, node: Node) -> None:
        name, around = self.field_text(node, "name"), node.parent
        if subscript := child(node, "subscript"):
            self.field(subscript, "index")
        self.field(node, "value")
        is_global = not self.current and around is not None and around.type != "command"
        if is_global and name.isidentifier() and not self.bound(0, f"${name}"):
            index = self.define(f.VARIABLE, name, line_of(node), self.outline("variable", node))
            self.add_member(0, f"${name}", self.ref(index))

    def on_variable_name(self, node: Node) -> None:
        if (name := self.text(node)) not in self.locals and self._is_expanded(node):
            self.use(f.READS, self.add(f.Free(0, f"${name}", True)), line_of(node))

    def _is_expanded(self, node: Node) -> bool:
        return node.parent is not None and node.parent.type not in _SETS_A_VARIABLE

    def on_command(self, node: Node) -> None:
        self.visit_all(node.named_children)
        words = [
            self.field_text(node, "name"),
            *map(self.text, node.children_by_field_name("argument")),
        ]
        name, *arguments = (word.replace('"', "").replace("'", "") for word in words)
        options = list(takewhile(lambda word: word.startswith("-"), arguments))
        given = next(iter(arguments[len(options) :]), "")
        if name in ("source", "."):
            self.definitions[0].stars += self._script(given, node)
            return
        if name in _RUNS_ITS_ARGUMENT:
            is_command = name == "trap" or any(map(_COMMAND_FOLLOWS.fullmatch, options))
            name = given.partition(" ")[0].rstrip(";") if is_command else given
        if "/" in name or name.endswith(".sh"):
            self._script(name, node)
        elif _PLAIN.fullmatch(name):
            self.call(self.add(f.Free(0, name, True)), (), line_of(node))

    def _script(self, written: str, node: Node) -> tuple[int, ...]:
        """Imports the script at a path, without the folder that is computed at its start."""
        computed = _COMPUTED_FOLDER.match(written)
        path = written[computed.end() :] if computed else written
        return (self.import_module(path, line_of(node)),) if _PLAIN.fullmatch(path) else ()
