"""Resolved calls of a Python checkout against jedi (`pip install jedi`).

A call is expected to reach the `def` or `class` that `goto` finds for its name. An edge is also
right if it ends at what `infer` says that the callee holds, or at the method that Python runs
for the class or instance that is called, entered by `with`, looped over, subscripted, or given
to a built-in function such as `len`.
"""

import ast
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

import jedi  # type: ignore[import-untyped,import-not-found,unused-ignore]

from eval.graph.scoring import Call, Place, main

Name = Any
"""jedi's `Name`, which has no type hints."""

_RUN_BY_CALLING = {"class": ("__init__", "__new__"), "instance": ("__call__",)}
_RUN_BY_SYNTAX = ("__enter__", "__exit__", "__aenter__", "__aexit__", "__iter__", "__next__")
_RUN_BY_SUBSCRIPT = {ast.Load: "__getitem__", ast.Store: "__setitem__", ast.Del: "__delitem__"}
_RUN_BY_BUILT_IN = {"len": "__len__", "repr": "__repr__", "iter": "__iter__", "list": "__iter__"}
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class Oracle:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.environment = jedi.InterpreterEnvironment()
        # The checkout comes first, in case a release of it is installed too.
        path = [str(root / "src"), str(root), *self.environment.get_sys_path()]
        self.project = jedi.Project(root, sys_path=path)
        self.member = cache(self._member)

    def script(self, **source: object) -> Any:
        return jedi.Script(**source, project=self.project, environment=self.environment)

    def calls(self, path: Path) -> Iterator[Call]:
        text = path.read_text("utf-8")
        file, script, lines = (
            self.relative(path),
            self.script(code=text, path=path),
            text.split("\n"),
        )

        def ask(question: str, node: ast.expr) -> list[Name]:
            line = node.end_lineno or node.lineno
            column = len(lines[line - 1].encode()[: node.end_col_offset].decode())
            options = {"follow_imports": True} if question == "goto" else {}
            try:
                return list(getattr(script, question)(line, column, **options))
            except Exception:  # jedi fails on some valid code; that call is then unanswered
                return []

        for node in ast.walk(ast.parse(text)):
            for callee in _callees(node):
                name = getattr(callee, "id", None) or getattr(callee, "attr", "")
                named, held = ask("goto", callee) if name else [], ask("infer", callee)
                defined = [n for n in named if n.type in ("function", "class")]
                run = [
                    m
                    for n in held or defined
                    for m in self.members(n, _RUN_BY_CALLING.get(n.type, ()))
                ]
                yield Call(
                    file,
                    callee.end_lineno or callee.lineno,
                    name,
                    self.places(defined),
                    self.places([*named, *held, *run]),
                    bool(defined or held),
                )
            for subject in _subjects(node):
                held = ask("infer", subject)
                run = [method for n in held for method in self.members(n, _RUN_BY_SYNTAX)]
                yield Call(file, subject.lineno, "", (), self.places(run), bool(held))
            for subject, method in _operands(node):
                if run := [m for n in ask("infer", subject) for m in self.members(n, [method])]:
                    yield Call(file, subject.lineno, "", (), self.places(run))

    def members(self, of: Name, names: Iterable[str]) -> list[Name]:
        if of.type not in _RUN_BY_CALLING or not self.places([of]):
            return []
        own = [n for n in of.defined_names() if n.name in names]
        return own + [m for name in names for m in self.member(of.module_name, of.name, name)]

    def _member(self, module: str, cls: str, name: str) -> list[Name]:
        return list(self.script(code=f"from {module} import {cls}\n{cls}.{name}").goto())

    def relative(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def places(self, names: Iterable[Name]) -> tuple[Place, ...]:
        ours = (n for n in names if n.line and n.module_path)
        return tuple(
            {
                Place(self.relative(n.module_path), n.line, n.name): None
                for n in ours
                if n.module_path.is_relative_to(self.root)
            }
        )


def _callees(node: ast.AST) -> list[ast.expr]:
    """A decorator is called too."""
    if isinstance(node, ast.Call):
        return [node.func]
    return node.decorator_list if isinstance(node, _DEFINITIONS) else []


def _subjects(node: ast.AST) -> list[ast.expr]:
    if isinstance(node, ast.withitem):
        return [node.context_expr]
    return [node.iter] if isinstance(node, ast.For | ast.AsyncFor | ast.comprehension) else []


def _operands(node: ast.AST) -> list[tuple[ast.expr, str]]:
    """Each with the special method that Python runs for it."""
    match node:
        case ast.Subscript():
            return [(node.value, _RUN_BY_SUBSCRIPT[type(node.ctx)])]
        case ast.Call(func=ast.Name(id=name), args=[operand]) if name in _RUN_BY_BUILT_IN:
            return [(operand, _RUN_BY_BUILT_IN[name])]
    return []


def ask_jedi(root: Path, folders: list[str]) -> Iterator[Call]:
    oracle = Oracle(root)
    for folder in folders:
        for path in sorted((root / folder).rglob("*.py")):
            if not path.is_symlink():  # its calls would count twice
                yield from oracle.calls(path)


if __name__ == "__main__":
    main(ask_jedi, __doc__, merge_overloads=True)
