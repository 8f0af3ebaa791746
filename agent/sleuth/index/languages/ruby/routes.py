"""The routes that Rails's router makes of a `routes.draw` block, and its controllers' filters."""

import re
from typing import NamedTuple

from tree_sitter import Node

from sleuth.index import facts as f
from sleuth.index.languages.outline import one_line
from sleuth.index.languages.routes import COMPUTED, Declared, declare, joined_path, singular
from sleuth.index.languages.ruby.expressions import ROOT, Expressions
from sleuth.index.languages.walker import line_of, parts

FILTER_CALLS = {"before_action", "prepend_before_action", "skip_before_action"}

_VERBS = {"get", "post", "put", "patch", "delete", "options", "match"}
_ACTIONS = {
    "index": ("collection", "", ("GET",)),
    "create": ("collection", "", ("POST",)),
    "new": ("new", "", ("GET",)),
    "edit": ("member", "edit", ("GET",)),
    "show": ("member", "", ("GET",)),
    "update": ("member", "", ("PATCH", "PUT")),
    "destroy": ("member", "", ("DELETE",)),
}
"""Where each action of a resource stands, what it adds to that path, and its methods."""
_LEVELS = ("collection", "member", "new")
_GUARDING = {"authenticate", "authenticated", "unauthenticated", "constraints"}
_WORD = re.compile(r"[\w-]+")
_MAX_DEPTH = 30
_MAX_ROUTES = 20_000
_MAX_GUARD = 60


class _Resource(NamedTuple):
    paths: dict[str, str]
    """By level, what it adds to the path around it."""
    is_single: bool
    is_shallow: bool


class _Scope(NamedTuple):
    path: str = ""
    shallow_path: str = ""
    """The path without that of the resources around."""
    module: str = ""
    controller: str = ""
    action: str = ""
    guards: tuple[str, ...] = ()
    is_shallow: bool = False
    resource: _Resource | None = None
    level: str = ""
    """`resource` right inside one; else `nested`, one of _LEVELS, or nothing."""
    depth: int = 0


class _Call(NamedTuple):
    node: Node
    name: str
    given: list[Node]
    options: dict[str, Node]
    block: Node | None


def camelized(word: str) -> str:
    return re.sub(r"(?:^|_)(.)", lambda match: match[1].upper(), word)


def _plural(word: str) -> str:
    if re.search(r"(?:ss|us|x|ch|sh)$", word):
        return word + "es"
    return word if word.endswith("s") else re.sub(r"(?<![aeiou])y$", "ie", word) + "s"


class RailsRoutes:
    def __init__(self, walker: Expressions) -> None:
        self._walker = walker
        self._concerns: dict[str, Node] = {}
        self._variables: dict[str, str] = {}
        """The item that each variable of a loop holds just now."""
        self._steps = 0

    def read(self, body: Node) -> None:
        self._body(body, _Scope())

    def read_drawn(self, block: Node, owner: str) -> None:
        """An engine's routes stand wherever an application mounts it."""
        if not owner.endswith("::Engine"):
            return self.read(block)
        module = owner.removesuffix("::Engine").replace("::", "/")
        return self._body(block, _Scope(COMPUTED, COMPUTED, module))

    def read_filter(self, node: Node) -> None:
        """One of FILTER_CALLS, in a controller's body."""
        call, walker = self._call(node), self._walker
        change = "drop" if call.name.startswith("skip") else "add"
        mode = "only" if "only" in call.options else "except"
        actions = self._texts(call.options.get(mode))
        is_conditional = change == "add" and not call.options.keys().isdisjoint(("if", "unless"))
        for name in (self._text(g) for g in call.given if g.type.endswith("symbol")):
            shown = f"{name} (on a condition)" if is_conditional else name
            filtered = walker.add(f.String((shown, change, mode, *actions)))
            walker.add_member(walker.current, f.FILTERS, filtered)

    # Syntax

    def _text(self, node: Node | None) -> str:
        if node is None or node.type in ("nil", "false"):
            return ""
        written = self._walker.text(node)
        if node.type in ("simple_symbol", "hash_key_symbol", "bare_symbol", "bare_string"):
            return written.removeprefix(":")
        if node.type not in ("string", "delimited_symbol"):
            name = written[2:-1] if node.type == "interpolation" else written
            return self._variables.get(name.strip(), COMPUTED)
        pieces = (
            self._text(p) if p.type == "interpolation" else self._walker.text(p)
            for p in parts(node)
        )
        return "".join(pieces)

    def _texts(self, node: Node | None) -> list[str]:
        if node is not None and node.type.endswith("array"):
            return [self._text(item) for item in parts(node)]
        return [self._text(node)] if node else []

    def _call(self, node: Node) -> _Call:
        given: list[Node] = []
        options: dict[str, Node] = {}
        for argument in parts(node.child_by_field_name("arguments")):
            if argument.type not in ("pair", "hash"):
                given.append(argument)
            for pair in parts(argument) if argument.type == "hash" else [argument]:
                key, value = pair.child_by_field_name("key"), pair.child_by_field_name("value")
                if pair.type != "pair" or key is None or value is None:
                    continue
                if key.type.endswith("symbol") or pair.children[1].type == ":":
                    options[self._text(key)] = value
                else:  # `"path" => "controller#action"`
                    given.append(key)
                    options["to"] = value
        name = self._walker.field_text(node, "method")
        return _Call(node, name, given, options, node.child_by_field_name("block"))

    def _body(self, node: Node | None, scope: _Scope) -> None:
        if node is None or scope.depth > _MAX_DEPTH:
            return
        scope = scope._replace(depth=scope.depth + 1)
        for part in parts(node):
            self._steps += 1
            if self._steps > _MAX_ROUTES:
                self._walker.problem = f"routes past line {line_of(part)} are too many to list"
                return
            if part.type == "call" and not part.child_by_field_name("receiver"):
                self._statement(self._call(part), scope)
            elif part.type == "call":
                self._loop(part, scope)
            elif part.named_child_count and part.type not in ("method", "class", "lambda"):
                self._body(part, scope)

    def _loop(self, node: Node, scope: _Scope) -> None:
        """Reads a block once, or once for each item of an array that is written out."""
        source, block = node.child_by_field_name("receiver"), node.child_by_field_name("block")
        names = parts(block.child_by_field_name("parameters")) if block else []
        if not source or not source.type.endswith("array") or len(names) != 1:
            self._body(block, scope)
            return
        outer = self._variables
        for item in self._texts(source):
            self._variables = outer | {self._walker.text(names[0]): item}
            self._body(block, scope)
        self._variables = outer

    # Scopes

    def _statement(self, call: _Call, scope: _Scope) -> None:
        first = self._text(next(iter(call.given), None))
        match call.name:
            case verb if verb in _VERBS:
                self._match(call, scope)
            case "root":
                self._root(call, scope)
            case "resources" | "resource":
                for name in call.given:
                    self._resource(call, self._text(name), scope)
            case "namespace":
                path = self._option(call, "path", first)
                module = self._option(call, "module", first)
                self._body(call.block, self._within(call, self._nested(scope), path, module))
            case "scope" | "with_options" | "defaults":
                path = self._option(call, "path", "/".join(map(self._text, call.given)))
                self._body(call.block, self._within(call, scope, path))
            case "controller":
                self._body(call.block, scope._replace(controller=first))
            case "shallow":
                self._body(call.block, scope._replace(is_shallow=True))
            case level if level in _LEVELS:
                self._body(call.block, _at(scope, level))
            case "concern" if call.block:
                self._concerns[first] = call.block
            case "concerns":
                self._use_concerns(call.given, scope)
            case "draw":
                included = self._walker.add(f.Imported(f"./{self._drawn(first)}"))
                self._declare(call, scope.path, (), included, scope)
            case "mount":
                at = call.options.get("at") or call.options.get("to")
                self._declare(call, joined_path(scope.path, self._text(at)), ("ANY",), 0, scope)
            case guard if guard in _GUARDING:
                given = self._walker.field_text(call.node, "arguments").strip("()")
                named = f"{guard}({one_line(given)[:_MAX_GUARD]})"
                self._body(call.block, scope._replace(guards=(*scope.guards, named)))
            case _:
                self._body(call.block, scope)

    def _drawn(self, name: str) -> str:
        below = self._walker.path.partition("config/routes/")[2]
        return "../" * below.count("/") + name if below else f"routes/{name}"

    def _option(self, call: _Call, name: str, default: str = "") -> str:
        return self._text(call.options[name]) if name in call.options else default

    def _within(self, call: _Call, scope: _Scope, path: str, module: str = "") -> _Scope:
        shallow = self._option(call, "shallow_path", "" if scope.level == "nested" else path)
        is_shallow = self._option(call, "shallow", "yes" if scope.is_shallow else "")
        return scope._replace(
            path=joined_path(scope.path, path),
            shallow_path=joined_path(scope.shallow_path, shallow),
            module=joined_path(scope.module, module or self._option(call, "module")),
            controller=self._option(call, "controller", scope.controller),
            action=self._option(call, "action", scope.action),
            is_shallow=bool(is_shallow),
        )

    def _nested(self, scope: _Scope) -> _Scope:
        return _at(scope, "nested") if scope.level == "resource" else scope

    def _use_concerns(self, names: list[Node], scope: _Scope) -> None:
        for name in (text for node in names for text in self._texts(node)):
            self._body(self._concerns.get(name), scope)

    # Routes

    def _resource(self, call: _Call, name: str, scope: _Scope) -> None:
        is_single = call.name == "resource"
        scope = self._within(call, self._nested(scope), "")
        path, key = self._option(call, "path", name), self._option(call, "param", "id")
        paths = dict.fromkeys(("collection", "member", "nested"), path) | {"new": f"{path}/new"}
        if not is_single:
            paths |= {"member": f"{path}/:{key}", "nested": f"{path}/:{singular(name)}_{key}"}
        scope = scope._replace(
            controller=self._option(call, "controller", _plural(name) if is_single else name),
            resource=_Resource(paths, is_single, scope.is_shallow and not is_single),
            level="resource",
        )
        self._body(call.block, scope)
        self._use_concerns([call.options["concerns"]] if "concerns" in call.options else [], scope)
        wanted = self._texts(call.options["only"]) if "only" in call.options else _ACTIONS
        unwanted = [*self._texts(call.options.get("except")), *(["index"] if is_single else [])]
        for action, (level, suffix, methods) in _ACTIONS.items():
            if action in wanted and action not in unwanted:
                path = joined_path(_at(scope, level).path, suffix)
                self._declare(call, path, methods, self._handler(scope, "", action), scope)

    def _root(self, call: _Call, scope: _Scope) -> None:
        target = self._text(call.options.get("to") or next(iter(call.given), None))
        path = _at(scope, "collection").path if scope.level == "resource" else scope.path
        controller, _, action = target.rpartition("#")
        controller = controller or self._option(call, "controller")
        handler = self._handler(scope, controller, self._option(call, "action", action))
        self._declare(call, joined_path(path), ("GET",), handler, scope)

    def _match(self, call: _Call, scope: _Scope) -> None:
        verbs = self._texts(call.options.get("via")) if call.name == "match" else [call.name]
        is_any = not verbs or "all" in verbs or COMPUTED in verbs
        methods = ("ANY",) if is_any else tuple(verb.upper() for verb in verbs)
        if (on := self._option(call, "on")) in _LEVELS:
            scope = _at(scope, on)
        elif scope.resource and scope.level == "resource":
            scope = _at(scope, "member" if scope.resource.is_single else "nested")
        for given in call.given:
            path = self._text(given).removesuffix("(.:format)")
            controller, action = self._target(call, path, scope)
            if given.type.endswith("symbol"):
                is_standard = scope.level in _LEVELS and path in _ACTIONS and path != "edit"
                path = self._option(call, "path", "" if is_standard else path)
            whole = re.sub(r"/(\(+)/?", r"\1/", joined_path(scope.path, path))
            whole = whole if whole.startswith("/") else f"/{whole}"
            self._declare(call, whole, methods, self._handler(scope, controller, action), scope)

    def _target(self, call: _Call, path: str, scope: _Scope) -> tuple[str, str]:
        controller, action = self._option(call, "controller"), self._option(call, "action")
        if to := call.options.get("to"):
            first, mark, last = self._text(to).partition("#")
            if mark:
                return first, last
            return (controller, first) if to.type.endswith("symbol") else (first, action)
        *folders, last = path.strip("/").replace("-", "_").split("/")
        if action or scope.action or not all(map(_WORD.fullmatch, [*folders, last])):
            return controller, action or scope.action
        return controller or "/".join(folders), last

    def _handler(self, scope: _Scope, controller: str, action: str) -> int:
        """The action's method, or the controller if only a template serves it."""
        walker, controller = self._walker, controller or scope.controller
        path = joined_path("" if controller.startswith("/") else scope.module, controller)
        if not controller or COMPUTED in path:
            return f.UNKNOWN
        *modules, name = map(camelized, path[1:].split("/"))
        cls = walker.search(walker.packages(ROOT + "::".join(modules)), f"{name}Controller")
        return walker.add(f.Either((walker.attribute(walker.instance(cls), action), cls)))

    def _declare(
        self, call: _Call, path: str, methods: tuple[str, ...], target: int, scope: _Scope
    ) -> None:
        declare(self._walker, Declared(line_of(call.node), path, methods, target, scope.guards))


def _at(scope: _Scope, level: str) -> _Scope:
    """The scope of a resource's members, its collection, or what is nested in it."""
    if scope.resource is None:
        return scope
    is_shallow = scope.resource.is_shallow and level in ("member", "nested")
    around = scope.shallow_path if is_shallow else scope.path
    return scope._replace(path=joined_path(around, scope.resource.paths[level]), level=level)
