"""The routes that Laravel's router makes of the calls of its `Route` facade."""

import re
from typing import NamedTuple

from tree_sitter import Node

from sleuth.index import facts as f
from sleuth.index.languages.php.names import Names
from sleuth.index.languages.routes import COMPUTED, Declared, declare, joined_path, singular
from sleuth.index.languages.walker import line_of, parts

STARTS_ROUTES = re.compile(rb"(?:[\w\\]*\\)?Route::|(?:return |\$app = )Application::configure")

_FACADES = {"Route", "Illuminate\\Support\\Facades\\Route"}
_VERBS = {
    **{verb: verb.upper() for verb in ("get", "post", "put", "patch", "delete", "options")},
    **dict.fromkeys(("any", "redirect", "permanentRedirect"), "ANY"),
    **dict.fromkeys(("view", "inertia"), "GET"),
}
_ACTIONS = {
    "index": ("", ("GET",)),
    "create": ("create", ("GET",)),
    "store": ("", ("POST",)),
    "show": ("{}", ("GET",)),
    "edit": ("{}/edit", ("GET",)),
    "update": ("{}", ("PUT", "PATCH")),
    "destroy": ("{}", ("DELETE",)),
}
"""What each action of a resource adds to its path, with `{}` for the item, and its methods."""
_RESOURCES = {
    "resource": tuple(_ACTIONS),
    "apiResource": ("index", "store", "show", "update", "destroy"),
    "singleton": ("show", "edit", "update"),
    "apiSingleton": ("show", "update"),
}
_CLOSURES = ("anonymous_function", "arrow_function")
_CONTROLLERS = "App\\Http\\Controllers"
_FILE = re.compile(r"""['"]/?([^'"$]+\.php)['"]""")
_MAX_DEPTH = 60
_MAX_STEPS = 50_000

_Links = dict[str, list[Node]]
"""The calls of a chain, or the keys of a group's array, each with its arguments."""


class _Group(NamedTuple):
    prefix: str = ""
    namespace: str = ""
    controller: int = f.UNKNOWN
    guards: tuple[str, ...] = ()
    depth: int = 0


def _parameter(resource: str) -> str:
    return "{" + singular(resource).replace("-", "_") + "}"


class LaravelRoutes:
    """It reads a statement after the walker has, so that the statement's closures are defined."""

    def __init__(self, walker: Names) -> None:
        self.closures: dict[int, int] = {}
        """By its first byte, the value of each closure."""
        self.arrays: dict[str, Node] = {}
        """By variable, the array that was last written into it."""
        self._walker = walker
        self._variables: dict[str, Node] = {}
        """The item that each variable of a loop holds just now."""
        self._steps = 0

    def read(self, statement: Node) -> None:
        self._statements(statement, _Group())

    # Syntax

    def _text(self, node: Node | None) -> str:
        text = self._walker.text
        if node is None:
            return ""
        node = self._held(node)
        if node.type in ("string", "encapsed_string"):
            literal = ("string_content", "escape_sequence")
            pieces = (text(p) if p.type in literal else self._text(p) for p in parts(node))
            return "".join(pieces).replace("\\\\", "\\")
        if node.type == "class_constant_access_expression" and text(node).endswith("::class"):
            return text(node).removesuffix("::class")
        if node.type == "binary_expression":
            right = node.child_by_field_name("right")
            left = node.child_by_field_name("left")
            is_sum = left is not None and left.type == node.type
            return (COMPUTED if is_sum else self._text(left)) + self._text(right)
        return COMPUTED

    def _held(self, node: Node) -> Node:
        is_variable = node.type == "variable_name"
        return self._variables.get(self._walker.text(node), node) if is_variable else node

    def _items(self, nodes: list[Node]) -> list[Node]:
        """The nodes, with an array's values in its place."""
        is_array = len(nodes) == 1 and nodes[0].type == "array_creation_expression"
        return [parts(item)[-1] for item in parts(nodes[0]) if parts(item)] if is_array else nodes

    def _texts(self, nodes: list[Node]) -> list[str]:
        return [self._text(item) for item in self._items(nodes)]

    def _keyed(self, array: Node) -> _Links:
        pairs = map(parts, parts(array) if array.type == "array_creation_expression" else [])
        return {self._text(pair[0]): pair[1:] for pair in pairs if len(pair) == 2}

    def _chain(self, node: Node) -> tuple[str, _Links]:
        """What a chain of calls starts with, and its calls."""
        links: _Links = {}
        start: Node | None = node
        while start and start.type in ("member_call_expression", "scoped_call_expression"):
            given = parts(start.child_by_field_name("arguments"))
            name = self._walker.field_text(start, "name")
            links[name] = (
                given if name == "withRouting" else self._values(given) + links.get(name, [])
            )
            start = start.child_by_field_name("object") or start.child_by_field_name("scope")
        return self._walker.text(start) if links else "", links

    def _values(self, arguments: list[Node]) -> list[Node]:
        return [self._held(parts(argument)[-1]) for argument in arguments if parts(argument)]

    def _statements(self, node: Node, group: _Group) -> None:
        self._steps += 1
        if group.depth > _MAX_DEPTH or self._steps > _MAX_STEPS:
            self._walker.problem = f"the routes near line {line_of(node)} are not all listed"
            return
        group = group._replace(depth=group.depth + 1)
        start, links = self._chain(node)
        if start and self._walker.full_name(start) in _FACADES:
            self._facade(node, links, group)
        elif "withRouting" in links:
            self._application(node, links["withRouting"], group)
        elif node.type.startswith(("require", "include")):
            self._include(node, group)
        elif node.type == "foreach_statement" and (rows := self._rows(node)):
            outer = self._variables
            for row in rows:
                self._variables = outer | row
                self._statements(parts(node)[-1], group)
            self._variables = outer
        else:
            for part in parts(node):
                self._statements(part, group)

    def _rows(self, loop: Node) -> list[dict[str, Node]]:
        """What the variables of a loop hold in each turn, if its array is written out."""
        source, *rest = parts(loop)
        array = self.arrays.get(self._walker.text(source), source)
        if array.type != "array_creation_expression" or not rest:
            return []
        names = map(self._walker.text, parts(rest[0]) if rest[0].type == "pair" else rest[:1])
        backwards = [*names][::-1]
        rows = (zip(backwards, parts(item)[::-1], strict=False) for item in parts(array))
        return [{name: x for name, x in row if "$" not in self._walker.text(x)} for row in rows]

    # Groups

    def _within(self, group: _Group, links: _Links) -> _Group:
        names = [name for given in links.get("middleware", []) for name in self._texts([given])]
        names += [f"can:{name}" for name in self._texts(links.get("can", []))[:1]]
        dropped = self._texts(links.get("withoutMiddleware", []))
        namespace = "".join(self._texts(links.get("namespace", []))).replace(COMPUTED, "")
        controller = [self._class(given, group) for given in links.get("controller", [])]
        return group._replace(
            prefix=joined_path(group.prefix, *self._texts(links.get("prefix", []))),
            namespace=f"{group.namespace}\\{namespace}" if namespace else group.namespace,
            controller=next(iter(controller), group.controller),
            guards=tuple(name for name in (*group.guards, *names) if name not in dropped),
        )

    def _facade(self, node: Node, links: _Links, group: _Group) -> None:
        group = self._within(group, links)
        for name, given in links.items():
            if name == "group" and given:
                inner = self._within(group, self._keyed(given[0]))
                if given[-1].type in _CLOSURES:
                    self._statements(given[-1], inner)
                else:
                    self._include(given[-1], inner)
            elif name in _VERBS and given:
                is_served = name not in ("redirect", "permanentRedirect", "view", "inertia")
                self._route(node, (_VERBS[name],), given if is_served else given[:1], group)
            elif name == "match" and len(given) > 1:
                methods = tuple(method.upper() for method in self._texts(given[:1]))
                self._route(node, ("ANY",) if COMPUTED in methods else methods, given[1:], group)
            elif name == "fallback" and given:
                self._declare(node, "{fallback}", ("GET",), self._handler(given[0], group), group)
            elif name in _RESOURCES and len(given) > 1:
                options = links | (self._keyed(given[2]) if given[2:] else {})
                self._resource(node, name, self._text(given[0]), given[1], options, group)
            elif name.removesuffix("s") in _RESOURCES and given:
                for path, (cls,) in self._keyed(given[0]).items():
                    self._resource(node, name.removesuffix("s"), path, cls, links, group)

    def _application(self, node: Node, arguments: list[Node], group: _Group) -> None:
        """`withRouting(web: …, api: …)` names the files of routes."""
        named = {self._walker.field_text(a, "name"): self._values([a]) for a in arguments}
        prefixes = {"web": "", "api": "".join(self._texts(named.get("apiPrefix", []))) or "api"}
        for kind, given in named.items():
            for file in self._items(given) if kind in prefixes else ():
                self._include(file, group._replace(prefix=prefixes[kind], guards=(kind,)))
            for closure in given if kind in ("using", "then", "") else ():
                self._statements(closure, group)

    def _include(self, node: Node, group: _Group) -> None:
        written = self._walker.text(node)
        if found := _FILE.search(written):
            path = found[1]
            if "base_path" in written:  # the project may be in a folder of the repository
                below = re.search(r"(?:^|/)((?:app|bootstrap|routes)/.*)", self._walker.path)
                path = "../" * below[1].count("/") + path if below else path
            self._declare(node, "", (), self._walker.add(f.Imported(path)), group)

    # Routes

    def _route(
        self, node: Node, methods: tuple[str, ...], given: list[Node], group: _Group
    ) -> None:
        handler = f.UNKNOWN
        for action in given[1:2]:
            keyed = self._keyed(action)
            group = self._within(group, keyed)
            handler = self._handler(keyed.get("uses", [action])[0], group)
        self._declare(node, self._text(given[0]), methods, handler, group)

    def _resource(
        self, node: Node, kind: str, name: str, cls: Node, options: _Links, group: _Group
    ) -> None:
        folder, _, dotted = name.rpartition("/")
        *outer, own = dotted.split(".")
        nested = [f"{word}/{_parameter(word)}" for word in outer]
        item = "" if kind.endswith("ingleton") else _parameter(own)
        wanted = self._texts(options["only"]) if "only" in options else _RESOURCES[kind]
        unwanted = self._texts(options.get("except", []))
        controller = self._class(cls, group)
        for action, (suffix, methods) in _ACTIONS.items():
            if action in wanted and action not in unwanted:
                around = [] if "shallow" in options and "{}" in suffix else nested
                path = joined_path(folder, *around, own, suffix.replace("{}", item))
                self._declare(node, path, methods, self._method(controller, action), group)

    def _class(self, node: Node, group: _Group, written: str = "") -> int:
        walker, written = self._walker, written or self._text(node)
        if COMPUTED in written:
            return f.UNKNOWN
        if node.type == "class_constant_access_expression":
            return walker.class_named(written)
        # A name in a string is full, or counts from the folder of controllers.
        name = written if written.startswith("\\") else f"{group.namespace}\\{written}"
        names = (re.sub(r"\\+", r"\\", full) for full in (f"\\{_CONTROLLERS}{name}", name))
        return walker.either(map(walker.named, names))

    def _method(self, cls: int, name: str) -> int:
        walker = self._walker
        return walker.add(f.Either((walker.attribute(walker.instance(cls), name), cls)))

    def _handler(self, action: Node, group: _Group) -> int:
        if action.type in _CLOSURES:
            return self.closures.get(action.start_byte, f.UNKNOWN)
        items = self._items([action])
        if len(items) == 2:
            return self._method(self._class(items[0], group), self._text(items[1]))
        if len(items) != 1:
            return f.UNKNOWN
        written, _, method = self._text(items[0]).partition("@")
        if group.controller and not method and items[0].type.endswith("string"):
            return self._method(group.controller, written)
        return self._method(self._class(items[0], group, written), method or "__invoke")

    def _declare(
        self, node: Node, path: str, methods: tuple[str, ...], target: int, group: _Group
    ) -> None:
        route = Declared(
            line_of(node), joined_path(group.prefix, path), methods, target, group.guards
        )
        declare(self._walker, route)
