"""Makes a program mean in Monty what it means in CPython. `rag_client.compat` is the other half.

No statement is added or removed, so that each can be traced to the line it came from.
"""

import ast

COMPAT_PRELUDE = """
from rag_client.compat import (
    truth as _sleuth_truth, hold as _sleuth_hold, held as _sleuth_held,
    predicate as _sleuth_predicate, ready as _sleuth_ready, all_ready as _sleuth_all_ready,
    sort_in_place as _sleuth_sort, length as len, any_true as any, all_true as all,
    matching as filter, mapped as map, ordered as sorted, smallest as min, largest as max,
    backwards as reversed, leave as exit, leave as quit,
)
_sleuth_iter = iter
"""

_TAKE_A_PREDICATE = {"takewhile", "dropwhile", "filterfalse"}
_TAKE_A_FUNCTION = {"map", "filter", *_TAKE_A_PREDICATE}
_LEAVE_QUERIES_UNREAD = {
    *("scope", "union", "intersect", "minus", "path", "history", "show"),
    *("append", "insert", "setdefault", "get", "isinstance", "hasattr", "getattr", "type"),
    "len",  # it counts without fetching every row
}
_READ_NESTED_QUERIES = {
    *("print", "str", "repr", "format", "dumps", "sum", "chain", "from_iterable"),
    "_sleuth_echo",
}
_NEVER_A_QUERY = (ast.Constant, ast.JoinedStr, ast.Lambda, ast.Compare)
_CONTAINERS = (ast.List, ast.Tuple, ast.Set, ast.Dict, ast.ListComp, ast.GeneratorExp)


def rewrite_for_monty(tree: ast.Module) -> None:
    functions = {node.name for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)}
    _RunQueriesFirst(functions).visit(tree)
    _TruthTests().visit(tree)
    _BuiltIns().visit(tree)
    _look_up_before_calling(tree)


def _look_up_before_calling(tree: ast.Module) -> None:
    """Monty offers a call of an unknown name to the host, and can crash in packing a query as
    its argument. Reading the name first, as `(f,)[0](query)`, makes a typo a plain `NameError`."""
    for node in ast.walk(tree):
        match node:
            case ast.Call(ast.Name(name)) if not name.startswith("_sleuth_"):
                node.func = ast.Subscript(ast.Tuple([node.func]), ast.Constant(0))


class _RunQueriesFirst(ast.NodeTransformer):
    """Monty cannot call the host from `__getitem__`, `__repr__` or the like, nor from the
    `__iter__` that a built-in calls. So a query is run just before such a use."""

    def __init__(self, own_functions: set[str]) -> None:
        self._unread = _LEAVE_QUERIES_UNREAD | own_functions

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        if _called(node) not in self._unread:
            nested = _called(node) in _READ_NESTED_QUERIES
            node.args = [_ready(argument, nested=nested) for argument in node.args]
            for keyword in node.keywords:
                keyword.value = _ready(keyword.value, nested=nested)
        return node

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.ctx, ast.Load):
            node.value = _ready(node.value)
        return node

    def visit_Starred(self, node: ast.Starred) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.ctx, ast.Load):
            node.value = _ready(node.value)
        return node

    def visit_FormattedValue(self, node: ast.FormattedValue) -> ast.AST:
        self.generic_visit(node)
        node.value = _ready(node.value, nested=True)
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        if any(isinstance(op, ast.In | ast.NotIn | ast.Eq | ast.NotEq) for op in node.ops):
            node.left = _ready(node.left)
            node.comparators = [_ready(operand) for operand in node.comparators]
        return node

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.op, ast.Add):
            node.left, node.right = _ready(node.left), _ready(node.right)
        elif isinstance(node.op, ast.Mod):
            node.right = _ready(node.right, nested=True)
        return node

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.op, ast.Add):
            node.value = _ready(node.value)
            if isinstance(node.target, ast.Name):  # `query += more` reads the query too
                target = _ready(ast.Name(node.target.id, ast.Load()))
                node.value = ast.Subscript(ast.Tuple([target, node.value]), ast.Constant(1))
        return node

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        self.generic_visit(node)
        if any(isinstance(target, ast.Tuple | ast.List) for target in node.targets):
            node.value = _ready(node.value)
        return node


class _TruthTests(ast.NodeTransformer):
    """Monty ignores `__bool__` and `__len__`, so `if not query:` would silently never fire."""

    def _visit_test(self, node: ast.If | ast.While | ast.IfExp | ast.Assert) -> ast.AST:
        test, node.test = node.test, ast.Constant(None)
        self.generic_visit(node)
        node.test = self._tested(test)
        return node

    visit_If = visit_While = visit_IfExp = visit_Assert = _visit_test

    def visit_comprehension(self, node: ast.comprehension) -> ast.AST:
        tests, node.ifs = node.ifs, []
        self.generic_visit(node)
        node.ifs = [self._tested(test) for test in tests]
        return node

    def visit_match_case(self, node: ast.match_case) -> ast.AST:
        guard, node.guard = node.guard, None
        self.generic_visit(node)
        node.guard = guard and self._tested(guard)
        return node

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        if isinstance(node.op, ast.Not):
            return ast.UnaryOp(node.op, self._tested(node.operand))
        return self.generic_visit(node)

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        """`a or b` gives `a` itself, and a lambda or `:=` to keep it is not legal everywhere."""
        result: ast.expr = self.visit(node.values[-1])
        for value in reversed(node.values[:-1]):
            test, held = _call("_sleuth_hold", self.visit(value)), _call("_sleuth_held")
            if isinstance(node.op, ast.And):
                test = ast.UnaryOp(ast.Not(), test)
            result = ast.IfExp(test, held, result)
        return result

    def _tested(self, node: ast.expr) -> ast.expr:
        """The expression, where only its truth matters."""
        if isinstance(node, ast.BoolOp):
            return ast.BoolOp(node.op, [self._tested(value) for value in node.values])
        visited: ast.expr = self.visit(node)
        negation = isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not)
        if negation or isinstance(node, ast.Compare | ast.Constant):
            return visited
        return _call("_sleuth_truth", visited)


class _BuiltIns(ast.NodeTransformer):
    """What Monty lacks that cannot simply be supplied under its name."""

    def visit_GeneratorExp(self, node: ast.GeneratorExp) -> ast.AST:
        """Monty makes a list of it, which `next` refuses and a second loop would read again."""
        self.generic_visit(node)
        return _call("_sleuth_iter", node)

    def visit_Delete(self, node: ast.Delete) -> ast.AST:
        self.generic_visit(node)
        match node.targets:
            case [ast.Subscript(items, key)] if not isinstance(key, ast.Slice):
                pop = ast.Call(ast.Attribute(items, "pop", ast.Load()), [key], [])
                return ast.copy_location(ast.Assign([ast.Name("_sleuth_deleted")], pop), node)
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        called = _called(node)
        for keyword in node.keywords:
            if keyword.arg == "key" and called in ("sorted", "sort", "min", "max", "groupby"):
                keyword.value = _function(keyword.value)
        if called in _TAKE_A_FUNCTION and len(node.args) == 2:
            node.args[0] = _function(node.args[0])
            if called in _TAKE_A_PREDICATE:
                node.args[0] = _call("_sleuth_predicate", node.args[0])
        match node:
            case ast.Call(ast.Name("bool")):  # as a type, in `isinstance`, it has to stay
                node.func = ast.Name("_sleuth_truth", ast.Load())
            case ast.Call(ast.Name("enumerate" | "zip" | "reversed")):  # lists, in Monty
                return _call("_sleuth_iter", node)
            case ast.Call(ast.Attribute(ast.Name("sys"), "exit")):
                node.func = ast.Name("exit", ast.Load())
            case ast.Call(ast.Attribute(values, "sort"), [], [_, *_]):
                node.func, node.args = ast.Name("_sleuth_sort", ast.Load()), [values]
        return node


def _function(node: ast.expr) -> ast.expr:
    """A function of one item. In Monty, `counts.get` and `str.lower` can only be called."""
    match node:
        case ast.Name("bool"):
            return ast.Name("_sleuth_truth", ast.Load())
        case ast.Call(ast.Name("_sleuth_ready"), [inner]):
            return _function(inner)
        case ast.Attribute(ast.Name("str"), method):
            return _expression(f"lambda _item: _item.{method}()")
        case ast.Attribute():
            return _expression(f"lambda _item: {ast.unparse(node)}(_item)")
    return node


def _ready(node: ast.expr, *, nested: bool = False) -> ast.expr:
    if isinstance(node, ast.Starred):
        return ast.Starred(_ready(node.value, nested=True), node.ctx)
    if isinstance(node, ast.GeneratorExp) and nested:
        return ast.GeneratorExp(_ready(node.elt, nested=True), node.generators)
    if isinstance(node, _NEVER_A_QUERY) or (isinstance(node, _CONTAINERS) and not nested):
        return node
    return _call("_sleuth_all_ready" if nested else "_sleuth_ready", node)


def _called(node: ast.Call) -> str | None:
    return getattr(node.func, "id", None) or getattr(node.func, "attr", None)


def _call(name: str, *arguments: ast.expr) -> ast.expr:
    return ast.Call(ast.Name(name, ast.Load()), list(arguments), [])


def _expression(source: str) -> ast.expr:
    return ast.parse(source, mode="eval").body
