"""Imports, exports, variables, assignments and tests, in ES modules and CommonJS."""

import re
from collections.abc import Callable

import tree_sitter_javascript
import tree_sitter_typescript
from tree_sitter import Node

from sleuth.index import facts as f
from sleuth.index.languages.outline import one_line
from sleuth.index.languages.templates import angular
from sleuth.index.languages.typescript.aliases import is_bundler_config, publish_aliases
from sleuth.index.languages.typescript.definitions import FUNCTIONS, Definitions
from sleuth.index.languages.walker import line_of, parts

_GLOBALS = """AbortController AbortSignal Array ArrayBuffer BigInt Blob Boolean Buffer CustomEvent
    DataView Date Element Error Event EventTarget File Float32Array Float64Array FormData Function
    HTMLElement Headers Infinity Int32Array Intl JSON Map Math NaN Number Object Promise
    PropertyKey Proxy RangeError Record Reflect RegExp Request Response Set String Symbol
    SyntaxError TextDecoder TextEncoder TypeError URL URLSearchParams Uint8Array WeakMap WeakRef
    WeakSet __dirname __filename afterAll afterEach alert arguments atob beforeAll beforeEach btoa
    clearInterval clearTimeout console crypto decodeURI decodeURIComponent describe document
    encodeURI encodeURIComponent eval expect fetch isFinite isNaN it jest localStorage module
    navigator parseFloat parseInt performance process queueMicrotask requestAnimationFrame require
    setImmediate setInterval setTimeout structuredClone test"""
_TEST_CALL = re.compile(r"(?:\w+\.)?(describe|suite|context|it|test)(?:\.\w+)*(?:[(`]|$)")
_HTTP_METHODS = ("get", "post", "put", "patch", "delete", "head", "options", "all")
_REQUIRE = re.compile(r"require\([^()]*\)[\w$.\s]*")
_UNSUPPORTED = re.compile(
    rb"(?<=[<,\s])(?:in +out|out|in)(?= +[A-Z]\w*(?: +extends| *[=,>]))|(?<=export )type(?= \*)"
)


class TypeScriptWalker(Definitions):
    builtins = frozenset(_GLOBALS.split())
    named_builtins = "globalThis", frozenset({"eval", "fetch", "URL"})
    top_level = re.compile(
        rb"^(?:/\*\*(?:[^*]|\*(?!/))*\*/\n)?(?:export|(?:async )?function|class|const|interface) ",
        re.MULTILINE,
    )

    def grammar(self) -> Callable[[], object]:
        if self.language == "javascript":
            return tree_sitter_javascript.language
        if self.path.lower().endswith("sx"):
            return tree_sitter_typescript.language_tsx
        return tree_sitter_typescript.language_typescript

    def mend(self, source: bytes) -> bytes:
        """Blanks variance annotations and the `type` of `export type *`."""
        return _UNSUPPORTED.sub(lambda match: b" " * len(match[0]), source)

    def begin(self, root: Node) -> None:
        self.exports = self.define(f.NAMESPACE, "exports", 1, flags=f.LITERAL)
        self.add_member(0, "exports", self.ref(self.exports))
        if is_bundler_config(self.path):
            publish_aliases(self, self.text(root))

    def member(self, node: Node) -> int:
        is_exports = self.text(node) == "module.exports"
        return self.ref(self.exports) if is_exports else super().member(node)

    def decorate(self, index: int, decorators: list[Node]) -> None:
        super().decorate(index, decorators)
        for decorator in decorators:
            if self.text(decorator).startswith(("@Component(", "@Directive(", "@Pipe(")):
                angular.declare(self, index, decorator)

    # ES modules

    def on_import_statement(self, node: Node) -> None:
        clause = next((c for c in parts(node) if c.type.endswith("_clause")), None)
        source = node.child_by_field_name("source") or (
            clause and clause.child_by_field_name("source")
        )
        if (module := self.string(source)) is None:
            return
        whole = self.import_module(module, line_of(node))
        for part in parts(clause):
            if part.type == "identifier" and clause and clause.type == "import_clause":
                self._bind_import(
                    self.text(part), self.import_name(module, "default", line_of(part))
                )
            elif part.type in ("identifier", "namespace_import"):
                self._bind_import(self.text(next(iter(parts(part)), part)), whole)
            elif part.type == "named_imports":
                for name, alias, line in self._specifiers(part):
                    self._bind_import(alias, self.import_name(module, name, line))

    def _bind_import(self, name: str, value: int) -> None:
        self.add_member(self.current, name, value)

    def _specifiers(self, node: Node) -> list[tuple[str, str, int]]:
        found = []
        for specifier in parts(node):
            name = self.property_name(specifier.child_by_field_name("name"))
            alias = self.property_name(specifier.child_by_field_name("alias"))
            found.append((name, alias or name, line_of(specifier)))
        return found

    def on_export_statement(self, node: Node) -> None:
        exports = self.exports if self.current == 0 else self.current
        words = {child.type: child for child in node.children}
        if (module := self.string(node.child_by_field_name("source"))) is not None:
            self._export_from(exports, module, node, words)
        elif clause := words.get("export_clause"):
            for name, alias, _ in self._specifiers(clause):
                if exports != self.current or name != alias:
                    self.add_member(exports, alias, self.lookup(name))
        elif declaration := node.child_by_field_name("declaration"):
            self.visit(declaration)
            for name in self._declared_names(declaration) if exports != self.current else ():
                self.add_member(
                    exports, "default" if "default" in words else name, self.add(f.Slot(0, name))
                )
        elif given := node.child_by_field_name("value"):
            index = self.named_value(given, self.field_text(given, "name") or "default", node)
            if not index and self._wrapped_function(given):
                index = self._variable("default", node, given, f.UNKNOWN)
            self.add_member(exports, "default", self.ref(index) if index else self.visit(given))
        elif "=" in words:
            self.add_member(exports, f.WHOLE, self.on_parenthesized_expression(node))

    def _export_from(self, exports: int, module: str, node: Node, words: dict[str, Node]) -> None:
        whole = self.import_module(module, line_of(node))
        if clause := words.get("export_clause"):
            for name, alias, line in self._specifiers(clause):
                self.add_member(exports, alias, self.import_name(module, name, line))
        elif namespace := words.get("namespace_export"):
            self.add_member(exports, self.property_name(namespace.children[-1]), whole)
        else:
            self.definitions[exports].stars += (whole,)

    def _declared_names(self, node: Node) -> list[str]:
        if node.type == "ambient_declaration" and parts(node):
            node = parts(node)[0]
        if node.type not in ("lexical_declaration", "variable_declaration"):
            return [self.field_text(node, "name")]
        patterns = [declarator.child_by_field_name("name") for declarator in parts(node)]
        names = [name for pattern in patterns for name in re.findall(r"[\w$]+", self.text(pattern))]
        return [name for name in names if name in self.definitions[0].members]

    # Variables and assignments

    def on_variable_declarator(self, node: Node) -> None:
        target, given = node.child_by_field_name("name"), node.child_by_field_name("value")
        if target is None:
            return
        name = self.text(target) if target.type == "identifier" else ""
        if name and given and (index := self.named_value(given, name, node)):
            self.bind_definition(index)
            with self.inside(index):
                self.expect(self.ref(index), self.annotation(node.child_by_field_name("type")))
            return
        declared = self.annotation(node.child_by_field_name("type"))
        is_import = _REQUIRE.fullmatch(self.text(given)) is not None
        is_local = self.definitions[self.current].role == f.FUNCTION
        is_hook = self.text(given).removeprefix("React.").startswith("useCallback(")
        if name and not is_import and (is_hook or not is_local):
            self._variable(name, node, given, declared)
            return
        value = self.labelled(self.visit(given), name) if given else f.NOTHING
        self.expect(value, declared)
        if declared and not isinstance(self.expressions[value], f.Ref):
            value = self.either((declared, value))
        elif declared:
            value = self.either((value, declared))
        for bound, part in self.destructure(target, value):
            self.bind(bound, part)

    def _variable(self, name: str, node: Node, given: Node | None, declared: int) -> int:
        """A variable with a scope. If it wraps a function, it counts as that function."""
        index = self.field_of(self.current, name, self.documented("variable", node), f.NOTHING)
        self.definitions[index].declared = declared
        wrapped = self._wrapped_function(given)
        if wrapped is not None and index in self.outlines:
            self.outlines[index].kind = "function"
            self.outlines[index].signature = self.documented("function", node, wrapped).signature
        user, names = self.user, self.locals
        with self.inside(index):
            self.locals = names
            if wrapped is None:
                self.user = user
            self.give_back(self.labelled(self.visit(given), name) if given else f.NOTHING)
        return index

    def _wrapped_function(self, node: Node | None) -> Node | None:
        """The body of the function in `memo(() => ...)` or `memo(forwardRef(() => ...))`."""
        while node is not None and node.type == "call_expression":
            callee = self.field_text(node, "function")
            if "." in callee.removeprefix("React."):
                return None
            node = next(iter(parts(node.child_by_field_name("arguments"))), None)
            if node is not None and node.type in FUNCTIONS:
                return node.child_by_field_name("body")
        return None

    def on_assignment_expression(self, node: Node) -> int:
        left, right = node.child_by_field_name("left"), node.child_by_field_name("right")
        if left is None or right is None:
            return f.UNKNOWN
        if left.type == "member_expression":
            return self._assign_member(node, left, right)
        value = self.visit(right)
        for name, part in self.destructure(left, value):
            holder = self.holder(name)
            if holder is not None and (variable := self.variable(holder, name)) is not None:
                self.add_result(part, variable)
                self.read(name, line_of(left))
            elif holder is not None:
                self.add_member(holder, name, part)
                known = self.locals.get(name, self.lookup(name))
                self.locals[name] = self.either((known, part))
        return value

    def _assign_member(self, node: Node, left: Node, right: Node) -> int:
        path, name = self.field_text(left, "object"), self.field_text(left, "property")
        if (path, name) == ("module", "exports"):
            return self._export_whole(node, right)
        if (
            name == "prototype"
            and right.type == "object"
            and (owner := self._owner(path + ".prototype"))
        ):
            self.fill_object(owner, right)
            return self.ref(owner)
        if path == "this":
            this = self.expressions[self.on_this(left)]
            owner = this.owner if isinstance(this, f.This) else None
        else:
            owner = self._owner(path)
        if owner is None:
            self.visit(left)
            index = self.named_value(right, name, node)
            return self.ref(index) if index else self.visit(right)
        role = self.definitions[owner].role
        receiver = self.add(f.This(owner)) if role == f.CLASS else f.UNKNOWN
        known = self.bound(owner, name) if role != f.FUNCTION else []
        if known or path == "this":
            value = self.visit(right)
            if known:
                self.visit(left)
            if not known or self.variable(owner, name) is not None:
                self.field_of(owner, name, self.documented("variable", node), value)
            return value
        # The function's body must see the names around the assignment.
        parent = owner if self.definitions[self.current].role != f.FUNCTION else None
        index = self.named_value(right, name, node, parent, receiver)
        if index and role == f.NAMESPACE:
            self.receivers[index] = self.ref(owner)
        value = self.ref(index) if index else self.visit(right)
        if (
            not index
            and owner == self.exports
            and right.type not in ("identifier", "member_expression")
        ):
            self.field_of(owner, name, self.documented("variable", node), value)
        else:
            self.add_property(owner, name, value)
        return value

    def _export_whole(self, node: Node, right: Node) -> int:
        if right.type == "object":
            self.fill_object(self.exports, right)
            return self.ref(self.exports)
        index = self.named_value(right, self.field_text(right, "name") or "exports", node)
        value = self.ref(index) if index else self.visit(right)
        self.add_member(self.exports, f.WHOLE, value)
        return value

    def _owner(self, path: str) -> int | None:
        """The definition of this file that `path.x = ...` adds a member to."""
        if path in ("exports", "module.exports"):
            return self.exports
        name = path.removesuffix(".prototype")
        holder = self.holder(name)
        found = self.bound(holder, name) if holder is not None else []
        if len(found) != 1:
            return None
        owner = found[0]
        definition = self.definitions[owner]
        if definition.role == f.VARIABLE:
            values = [self.expressions[value] for value in definition.results]
            return next((value.definition for value in values if isinstance(value, f.Ref)), None)
        return self.prototype_of(owner) if name != path and definition.role == f.FUNCTION else owner

    # Calls

    def argument(self, node: Node, call: Node) -> int:
        """A function that is registered under a path has a scope, named as `GET /items`."""
        given = parts(node.parent) if node.type in FUNCTIONS else []
        path = self.string(given[0]) if given and given[-1] == node else None
        verb = self.field_text(call, "function").rpartition(".")[2]
        if not path or path[0] not in "/*" or verb not in _HTTP_METHODS:
            return self.visit(node)
        outline = self.outline("function", call, node.child_by_field_name("body"))
        outline.start_line = line_of(given[0])
        return self.ref(self.function(node, f"{verb.upper()} {one_line(path)}", outline))

    def on_call_expression(self, node: Node) -> int:
        function = node.child_by_field_name("function")
        if function is None:
            return f.UNKNOWN
        arguments = parts(node.child_by_field_name("arguments"))
        title = self.string(arguments[0]) if arguments else None
        if arguments and title is None and self.text(function).startswith("Deno.test"):
            return self._deno_test(node, arguments)
        if title is not None:
            name = self.text(function)
            if name in ("require", "import") and "${" not in title:
                module = self.import_module(title, line_of(node))
                return module if name == "require" else self.collection("promise", [module])
            callback = next((a for a in arguments if a.type in FUNCTIONS), None)
            if (
                callback
                and (match := _TEST_CALL.match(name))
                and (self.is_test or match.start(1) == 0 or name.startswith("Deno."))
            ):
                self.call(self.callee(function), (), line_of(node))
                self.visit_all([a for a in arguments if a != callback])
                outline = self.documented("function", node, callback.child_by_field_name("body"))
                outline.is_test = True
                self.function(callback, one_line(title) or match[1], outline)
                return f.UNKNOWN
        return self.plain_call(node, function)

    def _deno_test(self, node: Node, arguments: list[Node]) -> int:
        """`Deno.test({name, fn})`, `Deno.test({name}, fn)` or `Deno.test(function name() {})`."""
        options = {
            self.field_text(p, "key") or self.field_text(p, "name"): p.child_by_field_name("value")
            or p
            for p in (parts(arguments[0]) if arguments[0].type == "object" else ())
        }
        body = options.get("fn", arguments[-1])
        if body.type in {*FUNCTIONS, "method_definition"}:
            outline = self.documented("function", node, body.child_by_field_name("body"))
            outline.is_test = True
            title = self.string(options.get("name")) or self.field_text(body, "name") or "test"
            self.function(body, one_line(title), outline)
        else:
            self.visit_all(arguments)
        return f.UNKNOWN
