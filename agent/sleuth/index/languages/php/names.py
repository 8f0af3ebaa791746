"""PHP's namespaces, `use` and types, written in code or in a doc comment."""

import re

from tree_sitter import Node

from sleuth.index import facts as f
from sleuth.index.languages.walker import Walker, line_of, parts

ROOT = "\\"
"""The package of the global namespace. That of `A\\B` has that name."""

_SCALARS = {"int", "integer", "float", "string", "bool", "boolean", "true", "false", "resource"}
_OPEN = {"mixed", "object", "callable", "Closure"}
_CONTAINERS = {"array", "list", "iterable", "Generator", "Traversable", "Iterator", "SplQueue"}
_TYPE = re.compile(r"\??(\$this|[\w\\-]+)(?:<(.*)>)?", re.DOTALL)
_TAG = re.compile(r"@(?:phpstan-|psalm-)?(param|return|var|template)[ \t]+([^\n]{1,400})")


def _split(text: str, separators: str) -> list[str]:
    """At the separators that are not inside brackets."""
    pieces, depth, start = [], 0, 0
    for position, character in enumerate(text):
        depth += (character in "<({") - (character in ">)}")
        if character in separators and depth <= 0:
            pieces.append(text[start:position])
            start = position + 1
    return [piece.strip() for piece in (*pieces, text[start:]) if piece.strip()]


def doc_types(comment: str) -> dict[str, str]:
    """The types in a doc comment: by `$name`, and under `return`, `var` and `template`."""
    found: dict[str, str] = {}
    for tag, rest in _TAG.findall(comment):
        written, *words = _split(rest, " \t") or [""]
        name = next(iter(words), "").lstrip("&.")
        if tag == "template":
            found[tag] = f"{found.get(tag, '')} {written}"
        elif tag in ("var", "return"):
            found[tag] = written
        if tag != "return" and name.startswith("$"):
            found[name] = written
    return found


class Names(Walker):
    def __init__(self, path: str, text: str, language: str) -> None:
        super().__init__(path, text, language)
        self.namespace = ""
        self.parent_class = f.UNKNOWN
        self._aliases: dict[tuple[bool, str], str] = {}
        """Full names, by whether they are of a class and by their alias."""

    def on_namespace_definition(self, node: Node) -> None:
        self.namespace, self._aliases = self.field_text(node, "name"), {}
        self.field(node, "body")

    def on_namespace_use_declaration(self, node: Node) -> None:
        group = node.child_by_field_name("body")
        prefix = self.text(parts(node)[0]) + "\\" if group else ""
        for clause in parts(group or node):
            if clause.type != "namespace_use_clause" or not parts(clause):
                continue
            full = (prefix + self.text(parts(clause)[0])).lstrip("\\")
            namespace, _, name = full.rpartition("\\")
            is_class = not any(
                c.type in ("function", "const") for c in node.children + clause.children
            )
            self._aliases[is_class, self.field_text(clause, "alias") or name] = full
            self.imports.append((full, line_of(clause)))
            self.import_name(namespace or ROOT, name, line_of(clause))

    def named(self, written: str, is_class: bool = True) -> int:
        """What the name of a class, or of a function or constant, means here."""
        first, separator, rest = written.partition("\\")
        if not first:
            full = rest
        elif first == "namespace":
            full = f"{self.namespace}\\{rest}"
        elif alias := self._aliases.get((is_class or bool(separator), first)):
            full = alias + separator + rest
        elif is_class or separator:
            full = f"{self.namespace}\\{written}"
        else:
            return self.search(self.packages(self.namespace or ROOT, ROOT), written)
        namespace, _, name = full.lstrip("\\").rpartition("\\")
        return self.search(self.packages(namespace or ROOT), name)

    def full_name(self, written: str) -> str:
        """Of a class that is written by one name, or in full."""
        own = written if written.startswith("\\") else f"{self.namespace}\\{written}"
        return self._aliases.get((True, written), own).lstrip("\\")

    def class_named(self, written: str) -> int:
        if written == "parent":
            return self.parent_class
        if written not in ("self", "static"):
            return self.named(written)
        owner = self.enclosing(f.CLASS)
        if owner is None:
            return f.UNKNOWN
        return self.ref(owner) if written == "self" else self.add(f.This(owner, "class"))

    def declared(self, node: Node | None, documented: str = "") -> int:
        """A value of a type. A doc comment is trusted where the code says little."""
        value = self._type(self.text(node), line_of(node)) if node else f.UNKNOWN
        is_vague = not value or isinstance(self.expressions[value], f.Collection)
        return (self._type(documented, 0) if documented and is_vague else f.UNKNOWN) or value

    def _type(self, written: str, line: int, depth: int = 0) -> int:
        """With a line, the classes that it names are recorded as used there."""
        if depth > 4:
            return f.UNKNOWN
        options = [self._one_type(option, line, depth + 1) for option in _split(written, "|&")]
        return self.either(options) if options else f.UNKNOWN

    def _one_type(self, written: str, line: int, depth: int) -> int:
        if written.endswith("[]"):
            return self.collection("list", [self._type(written[:-2], line, depth)])
        if written.startswith("("):
            return self._type(written[1:-1], line, depth)
        match = _TYPE.fullmatch(written)
        name = match[1] if match else "mixed"
        short = name.lstrip("\\").removeprefix("non-empty-")
        listed = _split(match[2] or "", ",") if match else []
        arguments = tuple(self._type(argument, line, depth) for argument in listed)
        if short in _CONTAINERS:
            return self.collection("list", arguments[:2][-1:])
        if name in ("null", "void", "never"):
            return f.NOTHING
        if name in ("static", "$this"):
            return self.this()
        if name in _SCALARS or short in _OPEN or "-" in name:
            return f.EXTERNAL if name in _SCALARS else f.UNKNOWN
        if (variable := self.type_variable(name)) is not None:
            return variable
        named = self.class_named(name)
        return self.instance(self.use(f.NAMES_TYPE, named, line) if line else named, arguments)

    def doc_comment(self, node: Node) -> dict[str, str]:
        """The types in the doc comment right above a node."""
        if self.source[max(node.start_byte - 80, 0) : node.start_byte].rstrip().endswith(b"*/"):
            return doc_types(self.text(node.prev_sibling).removesuffix("*/"))
        return {}
