"""The declarations and expressions of Scala 2 and 3."""

from collections.abc import Callable
from typing import ClassVar

import tree_sitter_scala
from tree_sitter import Node

from sleuth.graph import ScopeKind
from sleuth.index import facts as f
from sleuth.index.languages.scala.rules import COMPANION, NEW
from sleuth.index.languages.typed.walker import Labelled, TypedWalker
from sleuth.index.languages.walker import child, children, line_of, parts

_KINDS: dict[str, ScopeKind] = {"trait_definition": "interface", "enum_definition": "enum"}
_BUILTINS = """println print printf assert assume require identity implicitly summon locally
    classOf synchronized java scala javax sys math"""
_SEQUENCES = (
    "List",
    "Seq",
    "IndexedSeq",
    "Vector",
    "Set",
    "Array",
    "Iterable",
    "Iterator",
    "Option",
)
_NAMES = ("identifier", "operator_identifier", "type_identifier")
_BLOCKS = ("block", "indented_block", "case_block", "colon_argument")
_STANDARD_OPERATORS = frozenset({"==", "!=", "&&", "||", "<", ">", "<=", ">=", "->", "eq", "ne"})


class ScalaWalker(TypedWalker):
    builtins = frozenset(_BUILTINS.split())
    containers: ClassVar[dict[str, f.Shape]] = {"Map": "map", **dict.fromkeys(_SEQUENCES, "list")}
    literals = frozenset({"integer_literal", "floating_point_literal", "boolean_literal", "string"})

    def grammar(self) -> Callable[[], object]:
        return tree_sitter_scala.language

    # Packages and imports

    def begin(self, root: Node) -> None:
        self._open_package("", root)

    def _open_package(self, name: str, node: Node) -> None:
        around = self.definitions[self.current].package
        self.current = self.define(f.NAMESPACE, name or "<root>", line_of(node))
        self.definitions[self.current].package = f"{around}.{name}" if around else name

    def on_package_clause(self, node: Node) -> None:
        around, body = self.current, node.child_by_field_name("body")
        self._open_package(self.field_text(node, "name"), node)
        if body is not None:
            self.visit_all(parts(body))
            self.current = around

    also_on_package_clause: ClassVar = "package_object"

    def on_import_declaration(self, node: Node) -> None:
        groups: list[list[Node]] = [[]]
        for part in node.children[1:]:
            if part.type == ",":
                groups.append([])
            elif part.is_named and not part.is_extra:
                groups[-1].append(part)
        for *path, last in filter(None, groups):
            names = [self.text(name) for name in path if self.text(name) != "_root_"]
            for selector in parts(last) if last.type == "namespace_selectors" else [last]:
                self._import(names, selector)

    def _import(self, names: list[str], selector: Node) -> None:
        is_wildcard = selector.type == "namespace_wildcard"
        if not is_wildcard:
            names = [*names, self.field_text(selector, "name") or self.text(selector)]
        if not names:
            return
        self.imports.append((".".join(names), line_of(selector)))
        found = self.locals.get(names[0]) or self.search(self._places(), names[0])
        for name in names[1:]:
            found = self.member(found, name)
        self.use(f.IMPORTS, found, line_of(selector))
        if is_wildcard:
            holder = self.definitions[self.enclosing(f.NAMESPACE, f.FUNCTION, f.VARIABLE) or 0]
            holder.stars = (found, *holder.stars)
        else:
            self.locals[self.field_text(selector, "alias") or names[-1]] = found
            self.aliases.add(found)

    def _places(self) -> tuple[int, ...]:
        """Where the first name of an import is sought: all that is in sight so far."""
        places: list[int] = []
        index = self.current
        while index > 0:
            around = self.definitions[index]
            places += [self.ref(index)] if around.role == f.CLASS else around.stars
            places += self.packages(around.package) if around.package is not None else ()
            index = around.parent
        return tuple(places)

    # Types

    def on_type_identifier(self, node: Node) -> int:
        return self._type(node, [])

    also_on_type_identifier: ClassVar = "stable_type_identifier"

    def on_generic_type(self, node: Node) -> int:
        arguments = [self.visit(a) for a in parts(node.child_by_field_name("type_arguments"))]
        return self._type(node.child_by_field_name("type") or node, arguments)

    def _type(self, node: Node, arguments: list[int]) -> int:
        path: list[Node] = []
        while node.type.startswith("stable_") and len(found := parts(node)) == 2:
            node, path = found[0], [found[1], *path]
        return self.named_type([node, *path] if node.type in _NAMES else [], arguments)

    also_last_value: ClassVar = (
        "lazy_parameter_type ascription_expression parenthesized_expression type_arguments"
    )

    def on_repeated_parameter_type(self, node: Node) -> int:
        self.definitions[self.current].flags |= f.VARIADIC
        return self.collection("list", [self.last_value(node)])

    def _generics(self, node: Node) -> None:
        for part in parts(child(node, "type_parameters")):
            name = part if part.type == "identifier" else part.child_by_field_name("name")
            if name is None:
                self.visit(part)
                continue
            bound = part.next_named_sibling
            is_bounded = bound is not None and bound.type == "upper_bound"
            self.add_type_variable(
                self.text(name), self.last_value(bound) if bound and is_bounded else f.UNKNOWN
            )

    # Declarations

    def _declare(self, kind: ScopeKind, name: str, node: Node, flags: int = 0) -> int:
        body, marks = node.child_by_field_name("body"), children(node, "annotation")
        return self.declare(kind, name, node, body, flags, marks)

    def on_class_definition(self, node: Node) -> None:
        name, owner = self.field_text(node, "name"), self.current
        rivals = [d for d in self.bound(owner, name) if self.definitions[d].role == f.CLASS]
        index = self._declare(_KINDS.get(node.type, "class"), name, node)
        if rivals:
            is_object = node.type == "object_definition"
            cls, companion = (rivals[0], index) if is_object else (index, rivals[0])
            self.definitions[owner].members[name] = (self.ref(cls),)
            self.add_member(cls, COMPANION, self.ref(companion))
        with self.enter(index):
            self._generics(node)
            self._constructor(node)
            self._inherit(node.child_by_field_name("extend"))
            self.visit_all(parts(node.child_by_field_name("body")))

    also_on_class_definition: ClassVar = (
        "object_definition trait_definition enum_definition full_enum_case"
    )

    def _constructor(self, node: Node) -> None:
        lists = children(node, "class_parameters")
        for parameter in (parameter for listed in lists for parameter in parts(listed)):
            index = self._declare("variable", self.field_text(parameter, "name"), parameter)
            with self.enter(index) as field:
                field.declared = self.field(parameter, "type")
        if lists:
            index = self.define(f.FUNCTION, "", line_of(node), flags=f.CONSTRUCTOR)
            self.add_own(f.INIT, self.ref(index))
            with self.enter(index):
                self._parameters(lists)

    def _inherit(self, clause: Node | None) -> None:
        """The last trait that is mixed in is searched first."""
        bases: list[tuple[str, int]] = []
        for part in parts(clause):
            if part.type == "arguments" and bases:
                self.invoke(self.member(bases[0][1], f.INIT), self._arguments(part), line_of(part))
            elif part.type != "template_body":
                with self.among_bases():
                    bases.insert(0, (self.text(part).partition("[")[0], self.visit(part)))
        self.add_bases(bases)

    def on_self_type(self, node: Node) -> None:
        name, *required = parts(node) or [node]
        self.locals[self.text(name)] = self.this()
        self.visit_all(required)

    def on_simple_enum_case(self, node: Node) -> None:
        index = self._declare("variable", self.field_text(node, "name"), node)
        with self.enter(index) as case:
            case.declared = self.this()
            self.visit_all(children(node.child_by_field_name("extend"), "arguments"))

    def on_type_definition(self, node: Node) -> None:
        with self.enter(self._declare("type", self.field_text(node, "name"), node)) as alias:
            self._generics(node)
            alias.declared = self.field(node, "type")

    def on_extension_definition(self, node: Node) -> None:
        receiver = next(iter(parts(child(node, "parameters"))), node)
        name = self.field_text(receiver, "type").partition("[")[0].rpartition(".")[2]
        declared = self.field(receiver, "type")
        with self.enter(self.extension(name, declared, node)):
            self.locals[self.field_text(receiver, "name")] = declared
            self.visit_all([part for part in parts(node) if "parameters" not in part.type])

    def on_function_definition(self, node: Node) -> None:
        name, body = self.field_text(node, "name"), node.child_by_field_name("body")
        lists = children(node, "parameters")
        flags = (0 if body else f.STUB) | (f.CONSTRUCTOR if name == "this" else 0)
        if all(child(listed, "implicit", "using") for listed in lists):
            flags |= f.PROPERTY
        with self.enter(self._declare("function", name, node, flags)) as function:
            self._generics(node)
            self._parameters(lists)
            function.declared = self.field(node, "return_type")
            self.add_result(self.visit(body))

    also_on_function_definition: ClassVar = "function_declaration"

    def _parameters(self, lists: list[Node]) -> None:
        """Only the first list counts as a call's arguments."""
        for listed in lists:
            for node in parts(listed):
                name, declared = self.field_text(node, "name"), self.field(node, "type")
                default = node.child_by_field_name("default_value")
                self.visit(default)
                if listed == lists[0] and not child(listed, "implicit", "using"):
                    self.parameter(name, declared, bool(default) or self.text(node).endswith("*"))
                else:
                    self.locals[name] = declared

    def on_val_definition(self, node: Node) -> None:
        target = node.child_by_field_name("pattern") or node.child_by_field_name("name")
        if self.in_body or target is None or target.type not in _NAMES:
            declared, value = self.field(node, "type"), self.field(node, "value")
            self._bind(target, declared or value)
            return
        with self.enter(self._declare("variable", self.text(target), node)) as variable:
            variable.declared = self.field(node, "type")
            self.add_result(self.field(node, "value"))

    also_on_val_definition: ClassVar = "var_definition val_declaration var_declaration"

    def on_given_definition(self, node: Node) -> None:
        written = self.field_text(node, "return_type").partition("[")[0]
        name = self.field_text(node, "name") or f"given_{written}"
        with self.enter(self._declare("variable", name, node)) as given:
            self._parameters(children(node, "parameters"))
            given.declared = self.field(node, "return_type")
            self.field(node, "body")

    # Patterns and blocks

    def _is_constant(self, name: Node) -> bool:
        """In a pattern, such a name is compared with the value, and any other is given it."""
        return self.text(name)[:1].isupper() or self.source.startswith(b"`", name.start_byte)

    def _bind(self, pattern: Node | None, value: int, is_matched: bool = False) -> None:
        stack = [(pattern, value)] if pattern else []
        while stack:
            node, value = stack.pop()
            if node.type == "identifier" and not (is_matched and self._is_constant(node)):
                self.locals[self.text(node)] = value
            elif node.type in ("typed_pattern", "binding"):
                declared = self.field(node, "type")
                stack += [(part, declared) for part in parts(node)[:1]]
            elif node.type.endswith(("pattern", "identifiers", "bindings")):
                is_matched = is_matched or node.type.endswith("pattern")
                stack += [(part, f.UNKNOWN) for part in parts(node)]
            else:
                self.visit(node)

    also_block: ClassVar = "block indented_block for_expression"

    def on_case_clause(self, node: Node) -> None:
        pattern = node.child_by_field_name("pattern")
        with self.local_scope():
            self._bind(pattern, f.UNKNOWN, is_matched=True)
            self.visit_all([part for part in parts(node) if part != pattern])

    def on_enumerator(self, node: Node) -> None:
        first, *rest = parts(node) or [node]
        value = self.visit(rest[0]) if rest else f.UNKNOWN
        self._bind(first if rest else None, self.iterate(value) if child(node, "<-") else value)
        self.visit_all(rest[1:] if rest else parts(node))

    def on_lambda_expression(self, node: Node) -> int:
        written, index = node.child_by_field_name("parameters"), self.define_closure(node)
        with self.enter(index):
            for p in (
                parts(written) if written and written.type == "bindings" else [written or node]
            ):
                name = self.field_text(p, "name") or self.text(p)
                self.parameter(name, self.field(p, "type"), True)
            values = [self.visit(part) for part in parts(node) if part != written]
            self.add_result(values[-1] if values else f.UNKNOWN)
        return self.ref(index)

    # Expressions

    def on_identifier(self, node: Node) -> int:
        name = self.text(node)
        if name in ("this", "super"):
            return self.this() if name == "this" else self.base()
        return self.read_name(node)

    def on_stable_identifier(self, node: Node) -> int:
        of, name = parts(node)[0], parts(node)[-1]
        return self.use(f.READS, self.member(self.visit(of), self.text(name)), line_of(name))

    def on_interpolated_string_expression(self, node: Node) -> int:
        self.visit_all(parts(node)[1:])
        return f.EXTERNAL

    def on_if_expression(self, node: Node) -> int:
        self.field(node, "condition")
        return self.either([self.field(node, "consequence"), self.field(node, "alternative")])

    def _callee(self, node: Node | None) -> int:
        """Like `visit`, but the last name is not recorded as read."""
        if node is not None and node.type == "generic_function":
            self.field(node, "type_arguments")
            node = node.child_by_field_name("function")
        if node is not None and node.type == "field_expression":
            return self.member(self.field(node, "value"), self.field_text(node, "field"))
        if self.text(node) == "this":
            return self.member(self.this(), f.INIT)
        is_name = node is not None and node.type in _NAMES
        return self.named(self.text(node)) if is_name else self.visit(node)

    def on_field_expression(self, node: Node) -> int:
        return self.use(f.READS, self._callee(node), node.end_point[0] + 1)

    def on_generic_function(self, node: Node) -> int:
        value, argument = self.field(node, "function"), self.field(node, "type_arguments")
        return argument if self.field_text(node, "function").endswith(".asInstanceOf") else value

    def _arguments(self, node: Node | None) -> list[Labelled]:
        if node is not None and node.type != "arguments":
            return [("", self._block_argument(node))]
        return [
            (self.field_text(given, "left"), self.field(given, "right"))
            if given.type == "assignment_expression"
            else ("", self.visit(given))
            for given in parts(node)
        ]

    def _block_argument(self, node: Node) -> int:
        """The block of `test("adds") { … }` is that test."""
        if node.type not in _BLOCKS or not self.closure_at(node):
            return self.visit(node)
        with self.enter(self.define_closure(node)):
            self.visit(node)
        return f.UNKNOWN

    def on_call_expression(self, node: Node) -> int:
        function = node.child_by_field_name("function") or node.children[0]
        callee = self._callee(function)
        arguments = self._arguments(node.child_by_field_name("arguments"))
        if function.type == "call_expression":
            return callee  # a further list of arguments of the same call
        return self.invoke(callee, arguments, function.end_point[0] + 1)

    def on_infix_expression(self, node: Node) -> int:
        # A loop rather than recursion, so that a long chain of operators has no depth.
        chain = [node]
        while (left := chain[-1].child_by_field_name("left")) and left.type == node.type:
            chain.append(left)
        value = self.visit(left)
        for link in reversed(chain):
            name, right = self.field_text(link, "operator"), link.child_by_field_name("right")
            other = self._block_argument(right) if right else f.UNKNOWN
            if name in _STANDARD_OPERATORS:
                value = f.EXTERNAL
                continue
            value, other = (other, value) if name.endswith(":") else (value, other)
            how = f.CALLS if name.isidentifier() else f.CALLS_IMPLICITLY
            value = self.call(self.member(value, name), [other], line_of(right or link), how)
        return value

    def on_instance_expression(self, node: Node) -> int:
        if body := child(node, "template_body"):
            index = self.define(f.CLASS, "", line_of(node))
            with self.enter(index):
                self._inherit(node)
                self.visit_all(parts(body))
            return self.instance(self.ref(index))
        made = self.visit(next(iter(parts(node)), None))
        given = self._arguments(child(node, "arguments"))
        if isinstance(instance := self.expressions[made], f.Instance):
            self.invoke(instance.of, [*given, (NEW, f.UNKNOWN)], line_of(node))
        return made
