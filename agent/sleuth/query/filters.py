"""`where` and `exclude`: tests on a scope's fields, and the part of them a store can apply."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, get_args

from pydantic import JsonValue

from sleuth.errors import did_you_mean
from sleuth.graph import Scope, ScopeKind
from sleuth.query.bounds import Deadline, Pattern, QueryError
from sleuth.query.corpus import Corpus, glob_matches
from sleuth.query.external import KIND as EXTERNAL
from sleuth.query.plans import Filter
from sleuth.store.protocol import EVERYTHING, Selection

FIELDS: dict[str, type] = {
    "id": str,
    "name": str,
    "qualified_name": str,
    "kind": str,
    "file": str,
    "language": str,
    "signature": str,
    "docstring": str,
    "decorators": str,
    "base_names": str,
    "start_line": int,
    "end_line": int,
    "is_test": bool,
}
OPERATORS = ("contains", "glob", "regex")
_LIST_FIELDS = ("decorators", "base_names")
_FIELD_SYNONYMS = {"type": "kind", "path": "file", "bases": "base_names"}

Test = Callable[[Any], bool]


class Condition:
    """One `where` or `exclude`. Its fields must all hold for a scope to be kept, or dropped."""

    def __init__(self, step: Filter, prefix: str = "") -> None:
        """A file may be written without the `prefix` that all have, such as a revision's label."""
        self.keep = step.step == "where"
        self.fields = step.fields
        self.tests = {name: _field_test(name, wanted) for name, wanted in step.fields.items()}
        if prefix and (test := self.tests.get("file")):
            self.tests["file"] = lambda path: test(path) or test(path.removeprefix(prefix))

    def admits(self, scope: Scope) -> bool:
        held = all(test(getattr(scope, name)) for name, test in self.tests.items())
        return held == self.keep or not self.tests

    def warnings(self, corpus: Corpus) -> list[str]:
        """A filter on a file or language that does not exist would pass for an empty result."""
        file, language = self.fields.get("file"), self.fields.get("language")
        found = []
        if isinstance(file, str) and corpus.qualified(file) not in corpus.files:
            found.append(corpus.explain_absent(file) + ' For a folder, use {"contains": ...}.')
        if isinstance(language, str):
            known = sorted({file.language for file in corpus.files.values()})
            if language not in known:
                found.append(f"No file is in {language!r}; the languages are {', '.join(known)}.")
        return found


def select(conditions: Sequence[Condition], corpus: Corpus) -> tuple[Selection, bool]:
    """A selection that holds all that the conditions admit, and whether it holds nothing else."""
    selection, exact = EVERYTHING, True
    for condition in conditions:
        if not condition.keep and len(condition.tests) > 1:
            exact = False
            continue
        for name, test in condition.tests.items():
            narrowed = _narrow(selection, name, _agreeing(test, condition.keep), corpus)
            wanted = condition.fields[name]
            if narrowed is None and condition.keep and name == "name" and isinstance(wanted, str):
                selection = replace(selection, names=[wanted])  # inexact: stores ignore case
            selection, exact = narrowed or selection, exact and narrowed is not None
    return selection, exact


def admitted(scopes: list[Scope], conditions: Sequence[Condition], clock: Deadline) -> list[Scope]:
    for condition in conditions:
        scopes = [scope for scope in clock.each(scopes) if condition.admits(scope)]
    return scopes


def _agreeing(test: Test, keep: bool) -> Test:
    return lambda value: test(value) == keep


def _narrow(selection: Selection, name: str, test: Test, corpus: Corpus) -> Selection | None:
    """Apply a test on a field that has few values by trying each of them."""
    if name == "kind":
        kinds = get_args(ScopeKind) if selection.kinds is None else selection.kinds
        return replace(selection, kinds=[kind for kind in kinds if test(kind)])
    if name in ("file", "language"):
        paths = corpus.files if selection.files is None else selection.files
        kept = [p for p in paths if test(p if name == "file" else corpus.files[p].language)]
        return replace(selection, files=kept)
    if name == "is_test" and selection.is_test is None and test(True) != test(False):
        return replace(selection, is_test=test(True))
    return None


def _field_test(name: str, wanted: JsonValue) -> Test:
    if name not in FIELDS:
        hint = did_you_mean(_FIELD_SYNONYMS.get(name, name), FIELDS)
        raise QueryError(f"Cannot filter by {name!r}.{hint} The fields: {', '.join(FIELDS)}.")
    test = _value_test(name, wanted)
    return (lambda items: any(map(test, items))) if name in _LIST_FIELDS else test


def _value_test(name: str, wanted: JsonValue) -> Test:
    if isinstance(wanted, list):
        options = [_value_test(name, option) for option in wanted]
        if name not in _LIST_FIELDS and not any(isinstance(o, dict | list) for o in wanted):
            return frozenset(wanted).__contains__
        return lambda value: any(test(value) for test in options)
    if isinstance(wanted, dict) and FIELDS[name] is str and wanted:
        tests = [_operator_test(operator, operand) for operator, operand in wanted.items()]
        return lambda value: all(test(value) for test in tests)
    if type(wanted) is not FIELDS[name]:
        raise QueryError(f"{name} takes a {FIELDS[name].__name__}, not {wanted!r}.")
    if name == "kind" and wanted not in (kinds := (*get_args(ScopeKind), EXTERNAL)):
        hint = did_you_mean(str(wanted), kinds)
        raise QueryError(f"There is no kind {wanted!r}.{hint} The kinds: {', '.join(kinds)}.")
    if name in _LIST_FIELDS:
        return lambda value: wanted == value or f".{_head(value)}".endswith(f".{wanted}")
    return lambda value: bool(value == wanted)


def _head(expression: str) -> str:
    """`app.route("/")` is known as `app.route`, and `Generic[T]` as `Generic`."""
    return expression.partition("(")[0].partition("[")[0].partition("<")[0]


def _operator_test(operator: str, operand: JsonValue) -> Test:
    if operator not in OPERATORS:
        hint = did_you_mean(operator, OPERATORS)
        raise QueryError(f"There is no operator {operator!r}.{hint} Use {', '.join(OPERATORS)}.")
    if isinstance(operand, list):
        options = [_operator_test(operator, option) for option in operand]
        return lambda value: any(test(value) for test in options)
    if not isinstance(operand, str):
        raise QueryError(f"{operator} takes a string, not {operand!r}.")
    if operator == "contains":
        return lambda value: operand in value
    if operator == "glob":
        return lambda value: glob_matches(value, operand)
    pattern = Pattern(operand)
    return lambda value: pattern.find(value) is not None
