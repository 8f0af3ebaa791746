"""The routes of axum's routers, which are values: each call makes a new one from the last."""

from tree_sitter import Node

from sleuth.index import facts as f
from sleuth.index.languages.routes import COMPUTED, Declared, declare
from sleuth.index.languages.rust.standard import ITEM
from sleuth.index.languages.walker import Walker, line_of, parts

_VERBS = {
    f"{verb}{ending}": verb.upper()
    for verb in ("get", "post", "put", "patch", "delete", "head", "options", "any")
    for ending in ("", "_service")
}
_UNDER_PATH = {"route", "route_service", "route_with_tsr", "nest", "nest_service"}
_LAYERS = {"layer", "route_layer"}
_MAX_GUARD = 100
_MAX_ROUTES = 2_000

_Routes = tuple[Declared, ...]
"""Those of a method router, such as `get(show).post(save)`, have no path yet."""


class AxumRouters:
    """Follows the routers of one function, and declares those that went into no other."""

    def __init__(self, walker: Walker) -> None:
        self._walker = walker
        self._routers: dict[int, _Routes] = {}
        self._consumed: set[int] = set()

    def holds(self, value: int) -> bool:
        node = self._walker.expressions[value]
        return not self._routers.keys().isdisjoint(getattr(node, "options", (value,)))

    def reassigned(self, before: dict[str, int], after: dict[str, int]) -> dict[str, int]:
        """The routers that a block has added to, which outlast it."""
        taken = (name for name, value in before.items() if value in self._consumed)
        return {name: after[name] for name in taken if name in after and self.holds(after[name])}

    def called(self, function: str, call: Node, value: int) -> None:
        """`value` is the result of a call of the function of that name, or else of a method."""
        made = self._walker.expressions[value]
        nodes = parts(call.child_by_field_name("arguments"))
        if isinstance(made, f.Call) and len(nodes) == len(made.arguments):
            line = line_of(call.child_by_field_name("arguments") or call)
            method = self._walker.expressions[made.callee]
            name, receiver = function, None
            if not function and isinstance(method, f.Attribute):
                name, receiver = method.name, method.of
            routes = self._made(name, receiver, made.arguments, nodes, line)
            if len(routes) > _MAX_ROUTES:
                self._walker.problem = f"a router near line {line} has too many routes to list"
            if routes:
                self._routers[value] = routes[:_MAX_ROUTES]

    def _made(
        self, name: str, receiver: int | None, given: tuple[int, ...], nodes: list[Node], line: int
    ) -> _Routes:
        known = self._routers.get(receiver or f.UNKNOWN, ())
        if (
            name in _VERBS
            and len(given) == 1
            and (receiver is None or (known and not known[0].path))
        ):
            return (*known, Declared(line, "", (_VERBS[name],), self._handler(given[0])))
        if receiver is None:
            return ()
        if name in _UNDER_PATH and len(given) == 2:
            inner = self._take(given[1], line, may_be_function=name == "nest")
            inner = inner or (() if name == "nest" else (Declared(line, "", ("ANY",), given[1]),))
            path = self._path(nodes[0])
            added = [route._replace(path=_under(path, route.path)) for route in inner]
            return (*self._take(receiver, line), *added)
        if name == "merge" and len(given) == 1:
            return (*self._take(receiver, line), *self._take(given[0], line))
        if name in _LAYERS and len(given) == 1:
            outer = self._layers(nodes[0])
            return tuple(r._replace(guards=outer + r.guards) for r in self._take(receiver, line))
        return self._take(receiver, line) if self.holds(receiver) else ()

    def _handler(self, value: int) -> int:
        """`show.layer(limit)` is still served by `show`."""
        expressions = self._walker.expressions
        while isinstance(call := expressions[value], f.Call):
            method = expressions[call.callee]
            if not isinstance(method, f.Attribute) or method.name not in ("layer", "with_state"):
                break
            value = method.of
        return value

    def _layers(self, node: Node | None) -> tuple[str, ...]:
        """The name of a layer, or those of the layers that a `ServiceBuilder` stacks."""
        text, stacked = self._walker.text, []
        while node and (method := node.child_by_field_name("function")):
            if method.type != "field_expression":
                break
            if self._walker.field_text(method, "field") in _LAYERS:
                stacked += parts(node.child_by_field_name("arguments"))[:1]
            node = method.child_by_field_name("value")
        names = []
        for layer in stacked[::-1] or filter(None, [node]):
            name = "".join(text(layer).partition("(")[0].split())
            is_plain = text(layer).count("(") == 1
            given = parts(layer.child_by_field_name("arguments"))[-1:] if is_plain else []
            named = [text(argument) for argument in given if argument.type.endswith("identifier")]
            names.append((f"{name}({named[0]})" if named else name)[:_MAX_GUARD])
        return tuple(names)

    def _path(self, node: Node) -> str:
        if not node.type.endswith("string_literal"):
            return COMPUTED
        return "".join(map(self._walker.text, parts(node)))

    def _take(self, value: int, line: int, may_be_function: bool = True) -> _Routes:
        """The routes of a value that goes into another router."""
        node = self._walker.expressions[value]
        while isinstance(node, f.Attribute) and node.name == ITEM:  # after `?` or `.await`
            value, node = node.of, self._walker.expressions[node.of]
        if value in self._routers:
            self._consumed.add(value)
            return self._routers[value]
        if isinstance(node, f.Either):
            routes = (
                r for option in node.options for r in self._take(option, line, may_be_function)
            )
            return tuple(dict.fromkeys(routes))
        if isinstance(node, f.Call) and may_be_function:
            return (Declared(line, "/", (), node.callee),)
        return ()

    def finish(self, function: int) -> None:
        for value, routes in self._routers.items():
            for route in routes if value not in self._consumed else ():
                if route.path:
                    declare(self._walker, route, function)


def _under(prefix: str, path: str) -> str:
    """A final slash makes another route, so it is kept as written."""
    return prefix.rstrip("/") + path if path.strip("/") else prefix or "/"
