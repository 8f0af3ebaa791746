"""Functions, types and variables in C and C++, and the walker that puts the unit together."""

import re
from collections.abc import Callable
from typing import ClassVar

import tree_sitter_c
import tree_sitter_cpp
from tree_sitter import Node

from sleuth.index import facts as f
from sleuth.index.languages.c.expressions import DESTRUCTOR
from sleuth.index.languages.c.names import Declarator, declarator, split_name
from sleuth.index.languages.c.namespaces import Namespaces
from sleuth.index.languages.c.preprocessor import Preprocessed
from sleuth.index.languages.outline import one_line
from sleuth.index.languages.walker import line_of, parts
from sleuth.index.parsed import Parsed

_CPP_ONLY = re.compile(
    rb"^[ \t]*(?:namespace\b[\w :]*\s*\{|template *<|class +\w|(?:public|private):)|\w::\w",
    re.MULTILINE,
)
_OPERATORS = {"operator()": f.CALL, "operator[]": f.INDEX}
_RECORDS = {"struct_specifier", "union_specifier", "class_specifier", "enum_specifier"}
_WITH_FIXTURE = {"TEST_F", "TEST_P", "TYPED_TEST", "TYPED_TEST_P", "TEST_CASE_METHOD"}
_TEST_MACRO = re.compile(r"(?:^|_)(?:TEST|SCENARIO)(?:_|$)")


class CWalker(Namespaces):
    implicit_this = True
    shares_names = True

    def __init__(self, path: str, text: str, language: str) -> None:
        super().__init__(path, text, language)
        self._written = self.source
        self._plain = Preprocessed(self.source)
        self.is_cpp = language == "cpp" or bool(
            self.is_header and _CPP_ONLY.search(self._plain.code)
        )
        self.language = "cpp" if self.is_cpp else "c"
        self._extensions: dict[tuple[int, str, bool], int] = {}
        self._template: list[str] = []
        """The parameters of the template whose definition comes next."""

    def grammar(self) -> Callable[[], object]:
        return tree_sitter_cpp.language if self.is_cpp else tree_sitter_c.language

    def run(self) -> Parsed:
        # Not left to `mend`, as `class EXPORT A {}` parses without an error, as a function.
        self.source = bytes(self._plain.source)
        return super().run()

    def finish(self) -> Parsed:
        self.problem = self.problem.replace("syntax error", "syntax error or unexpanded macro")
        return super().finish()

    def begin(self, root: Node) -> None:
        self.source = self._written
        for directive in self._plain.directives:
            if directive.word == "include":
                self.include(directive)
            else:
                self.define_macro(directive)

    def on_template_declaration(self, node: Node) -> None:
        listed = parts(node.child_by_field_name("parameters"))
        names = (re.findall(r"\w+", self.text(p).partition("=")[0]) for p in listed)
        self._template = [words[-1] for words in names if words]
        self.visit_all(parts(node)[1:])
        self._template = []

    def _take_template(self) -> None:
        for name in self._template:
            self.add_type_variable(name)
        self._template = []

    def on_friend_declaration(self, node: Node) -> None:
        """A friend belongs to the namespace, not to the class."""
        with self.inside(self.namespaces[self.namespace]):
            self.visit_all([part for part in parts(node) if part.type == "function_definition"])

    def _owner(self, qualifiers: list[Node | None], line: int) -> int:
        """Where a definition of `A::B::name` goes."""
        owner = self.current
        for qualifier in filter(None, qualifiers):
            owner = self._extension(owner, self.plain(qualifier), line)
        return owner

    def _extension(self, parent: int, name: str, line: int, is_class: bool = True) -> int:
        key = parent, name, is_class
        if key not in self._extensions:
            index = self._extensions[key] = self.define(f.EXTENSION, name, line, parent=parent)
            if is_class:
                self.definitions[index].declared = self.instance(self.add(f.Free(parent, name)))
        return self._extensions[key]

    # Types

    def on_struct_specifier(self, node: Node) -> int:
        return self._record(node, node, "")

    also_on_struct_specifier: ClassVar = "union_specifier class_specifier enum_specifier"

    def _record(self, node: Node, statement: Node, alias: str) -> int:
        written, body = node.child_by_field_name("name"), node.child_by_field_name("body")
        if body is None:
            is_forward = self.source[node.end_byte : node.end_byte + 1] == b";"
            return f.UNKNOWN if is_forward else self.type(written)
        qualifiers, last = split_name(written) if written else ([], None)
        name, is_enum = self.plain(last) or alias, node.type == "enum_specifier"
        if (parent := statement.parent) and parent.type == "field_declaration":
            statement = parent
        outline = self.documented("enum" if is_enum else "class", statement, body)
        owner = self._owner(qualifiers, line_of(node))
        flags = 0 if self.is_cpp else f.TYPE_ONLY
        index = self.define(f.CLASS, name, line_of(node), outline, flags, owner)
        # The name alone means the template, not one of its specializations.
        if last is None or last.type != "template_type":
            self.declare(name, index, is_linked=False)
        clauses = [part for part in parts(node) if part.type == "base_class_clause"]
        bases = [b for clause in clauses for b in parts(clause) if b.type != "access_specifier"]
        outline.base_names = tuple(one_line(self.text(base)) for base in bases)
        with self.inside(index) as definition:
            self._take_template()
            definition.bases = tuple(self._base(base, index) for base in bases)
            self.visit_all(parts(body))
        if is_enum and not any(child.type in ("class", "struct") for child in node.children):
            self._spill(index)
        return self.instance(self.ref(index))

    def _base(self, node: Node, index: int) -> int:
        """Its name is looked up around the class, which has no members yet."""
        if (variable := self.type_variable(self.text(node))) is not None:
            return variable
        arguments = self.template_arguments(node)
        with self.inside(self.definitions[index].parent):
            named = self.class_of(node)
        return self.instance(self.use(f.NAMES_TYPE, named, line_of(node)), arguments)

    def _spill(self, index: int) -> None:
        """Makes the members of a plain enum or of an unnamed union visible around it."""
        for name in self.definitions[index].members:
            for member in self.bound(index, name):
                self.declare(name, member, is_linked=False, owner=self.current)

    def on_enumerator(self, node: Node) -> None:
        name = self.field_text(node, "name")
        index = self.define(f.VARIABLE, name, line_of(node), self.documented("variable", node))
        self.declare(name, index, is_linked=False)
        with self.inside(index) as definition:
            definition.declared = f.EXTERNAL
            self.field(node, "value")

    def on_type_definition(self, node: Node) -> None:
        written = node.child_by_field_name("type")
        aliases = [declarator(d) for d in node.children_by_field_name("declarator")]
        tag, made = "", None
        if written is not None and written.type in _RECORDS and aliases:
            tag = self.field_text(written, "name") or self.text(aliases[0].name)
            if written.child_by_field_name("body"):
                made = self._record(written, node, tag)
        for alias in aliases:
            # An alias with the name of its own struct would only hide it.
            if (name := self.text(alias.name)) != tag:
                with self.inside(self._alias(name, node)) as definition:
                    base = made or self.type(written)
                    definition.declared = f.UNKNOWN if alias.function else self.typed(base, alias)

    def on_alias_declaration(self, node: Node) -> None:
        with self.inside(self._alias(self.field_text(node, "name"), node)) as definition:
            self._take_template()
            definition.declared = self.field(node, "type")

    def _alias(self, name: str, node: Node) -> int:
        index = self.define(f.ALIAS, name, line_of(node), self.documented("type", node))
        self.declare(name, index, is_linked=False)
        return index

    # Variables and prototypes

    def on_declaration(self, node: Node) -> None:
        written = node.child_by_field_name("type")
        declarators = [declarator(d) for d in node.children_by_field_name("declarator")]
        is_local = self.definitions[self.current].role == f.FUNCTION
        is_record = written is not None and written.child_by_field_name("body") is not None
        count = len(self.definitions)
        base = self.type(written) if is_local or is_record else None
        made = self.definitions[count : count + 1]
        if is_record and not declarators and made and not made[0].name:
            self._spill(count)
        for declared in declarators:
            if not is_local and declared.function:
                self._function(node, declared, None)
            elif not is_local:
                self._variable(node, declared, base)
            elif self.is_cpp or not declared.function:
                given = declared.value or node.child_by_field_name("value")
                self.declare_local(written, base or f.UNKNOWN, declared._replace(value=given))

    also_on_declaration: ClassVar = "field_declaration"

    def _has_word(self, node: Node, word: str) -> bool:
        return any(
            c.type == "storage_class_specifier" and self.text(c) == word for c in parts(node)
        )

    def _variable(self, node: Node, declared: Declarator, base: int | None) -> None:
        # `REGISTER(name);` parses as a variable with brackets around its name.
        if declared.name is None or declared.layers == {"parenthesized_declarator"}:
            return
        qualifiers, last = split_name(declared.name)
        written, name = node.child_by_field_name("type"), self.plain(last)
        flags = f.STUB if self._has_word(node, "extern") and not declared.value else 0
        owner, outline = self._owner(qualifiers, line_of(node)), self.documented("variable", node)
        index = self.define(f.VARIABLE, name, line_of(last), outline, flags, owner)
        self.declare(name, index, is_linked=not self._has_word(node, "static"))
        with self.inside(index) as definition:
            self._take_template()
            base = self.type(written) if base is None else base
            definition.declared = self.typed(base, declared)
            if node.type == "field_declaration":
                self.field(node, "default_value")
            elif not flags:
                value = self.initialize(written, base, declared)
                self.add_result(f.NOTHING if definition.declared else value)

    # Functions

    def on_function_definition(self, node: Node) -> None:
        body = node.child_by_field_name("body")
        declared = declarator(node.child_by_field_name("declarator"))
        if node.start_byte in self._plain.macro_heads:
            self._macro_function(node, body)
        elif self.definitions[self.current].role == f.FUNCTION or declared.name is None:
            self.visit(body)
        elif declared.function or declared.name.type == "operator_cast":
            if not any(part.type == "delete_method_clause" for part in parts(node)):
                self._function(node, declared, body)
        else:
            self.visit(body)

    def _function(self, node: Node, declared: Declarator, body: Node | None) -> None:
        if declared.name is None:
            return
        qualifiers, last = split_name(declared.name)
        name, owner = self.plain(last), self._owner(qualifiers, line_of(node))
        if last.type == "operator_cast":
            name = one_line(self.text(last).partition("(")[0])
        holder = self.definitions[owner]
        is_method = holder.role != f.NAMESPACE
        is_pure = node.child_by_field_name("default_value") is not None
        flags = 0 if node.type == "function_definition" or is_pure else f.STUB
        if is_method and name == holder.name:
            flags |= f.CONSTRUCTOR
        elif self._is_macro_call(node, name):
            return
        initializers = [part for part in parts(node) if part.type == "field_initializer_list"]
        outline = self.documented(
            "method" if is_method else "function", node, next(iter(initializers), body)
        )
        index = self.define(f.FUNCTION, name, line_of(last), outline, flags, owner)
        self._bind_function(index, is_linked=not self._has_word(node, "static"))
        with self.inside(index):
            self._take_template()
            self._signature(node, declared.function)
            self.visit_all(initializers)
            self.visit_all(
                [body] if body else [p for p in parts(node) if p.type == "try_statement"]
            )

    def _is_macro_call(self, node: Node, name: str) -> bool:
        """One such as `DISALLOW_COPY(A);`, or the second of two in a row."""
        before = self.field_text(node, "type").partition("(")[0]
        return name.isupper() and (not before or (before.isupper() and node.type == "declaration"))

    def _bind_function(self, index: int, is_linked: bool) -> None:
        function = self.definitions[index]
        name, holder = function.name, self.definitions[function.parent]
        if function.flags & f.CONSTRUCTOR:
            name = f.INIT
        elif name.startswith("~"):
            name = DESTRUCTOR
        # A definition need not repeat the `static` of its prototype.
        self.declare(name, index, is_linked and name not in holder.members)
        if name in _OPERATORS:
            self.declare(_OPERATORS[name], index, is_linked)
        if holder.role == f.EXTENSION and holder.name.islower() and name != f.INIT:
            # The `util` of `util::f() {}` may as well be a namespace.
            self.publish(f"{self.namespace}.{holder.name}".lstrip("."), name, self.ref(index))

    def _signature(self, node: Node, function: Node | None) -> None:
        definition = self.definitions[self.current]
        definition.declared = self.type(node.child_by_field_name("type"))
        listed = function.child_by_field_name("parameters") if function else None
        for parameter in listed.children if listed else ():
            if parameter.type == "..." or parameter.type.startswith("variadic"):
                definition.flags |= f.VARIADIC
            elif parameter.type.endswith("_declaration") and self.text(parameter) != "void":
                declared = declarator(parameter.child_by_field_name("declarator"))
                base = self.type(parameter.child_by_field_name("type"))
                given = parameter.child_by_field_name("default_value")
                default = self.visit(given) if given else None
                self.add_parameter(self.text(declared.name), self.typed(base, declared), default)
        for part in parts(function):
            if part.type == "trailing_return_type":
                definition.declared = self.on_parenthesized_expression(part)

    def _macro_function(self, node: Node, body: Node | None) -> None:
        """`TEST(Suite, Name) {…}`, `TEST_CASE("name") {…}`, or any macro that opens a function."""
        head = self.source[node.start_byte : self._plain.macro_heads[node.start_byte]]
        macro, _, arguments = one_line(head.decode(errors="replace")).partition("(")
        macro, words = macro.strip(), re.findall(r"\w+", arguments.partition('"')[0])
        title = re.search(r'"([^"]+)"', arguments)
        outline = self.documented("function", node, body)
        outline.is_test = bool(_TEST_MACRO.search(macro))
        outline.decorators = (macro,)
        name, owner = title[1] if title else next(iter(words), macro), self.current
        if outline.is_test and len(words) + bool(title) > 1:
            name = title[1] if title else words[1]
            owner = self._extension(owner, words[0], line_of(node), macro in _WITH_FIXTURE)
        index = self.define(f.FUNCTION, name, line_of(node), outline, parent=owner)
        with self.inside(index):
            self.visit(body)
