"""From the scopes that changed to the report."""

import re
from collections.abc import Iterator
from pathlib import Path

from sleuth.graph import Scope
from sleuth.index.comparison import ScopeChange, is_code
from sleuth.query.corpus import Corpus
from sleuth.store.protocol import Selection
from sleuth.workspace.change import Change
from sleuth.workspace.impact import coverage
from sleuth.workspace.impact.broken import broken_uses
from sleuth.workspace.impact.dependents import NEAREST, Dependents, Step, is_test_case
from sleuth.workspace.impact.report import Changed, Impact, Reached, Way, named

_IMPORT = re.compile(
    r"\s*(?:(?:import|from|use|using|require\w*|#\s*include|package)\b.*"
    r"|[\w.]+(?: as \w+)?,?|\"\S+\"|[()}].*)"
)
_IMPORT_WORDS = {"import", "from", "as", "use", "using", "type"}
_PROSE = re.compile(r"(?i).*\.(?:md|markdown|rst|pdf)|(?:.*/)?(?:docs?/.*|licen[cs]e[^/]*)")
_NAMED_IN_A_NOTE = 8


def analyse(change: Change, measured: Path | None, *, exhaustive: bool) -> Impact:
    corpus = Corpus(change.after)
    code = [one for one in change.scopes if is_code(one.scope.language)]
    broken = broken_uses(change, corpus)
    starts = [step for one in code for step in _starts(one, change, corpus)]
    starts += [Step(user, 1, f"has a broken use of {use.name}") for use, user in broken]
    walk = Dependents(change.after, exhaustive=exhaustive)
    walk.walk(starts)
    notes = list(change.notes)
    steps = list(walk.reached.values())
    if measured:
        tests = _measured_tests(measured, starts, change, corpus, notes)
    else:
        tests = _tests(steps, corpus)
    changed = {one.scope.id for one in code}
    return Impact(
        change=change.label,
        changed=_changed(change),
        broken=[use for use, _ in broken],
        affected=[
            Reached.of(step.scope, step.explained, step.distance)
            for step in steps
            if not (step.scope.is_test or step.scope.id in changed)
        ],
        entries=_ways_in(walk, change),
        tests=[Reached.of(step.scope, step.explained, step.distance) for step in tests],
        notes=[*notes, *_limits(change, walk, bool(starts and not tests))],
    )


def _starts(one: ScopeChange, change: Change, corpus: Corpus) -> Iterator[Step]:
    scope = one.scope
    if one.status == "comments":
        return
    if one.status == "removed":
        # With a method gone, its class falls back on a base's.
        for parent in change.after.find(Selection(ids=[scope.parent_id or ""], kinds=["class"])):
            if not is_test_case(scope):
                yield Step(parent, 1, f"lost {scope.name}", whole=scope.is_test)
    elif (
        scope.kind != "module"
        or one.status == "added"
        or not all(map(_IMPORT.fullmatch, one.lines))
    ):
        yield Step(scope, 0, one.status)
    else:
        # A name that is now imported from elsewhere bears only on the code that uses it.
        now, words = set(corpus.lines(scope.file)), re.findall(r"\w+", " ".join(one.lines))
        rebound = {word for word in {*words} - _IMPORT_WORDS if _is_rebound(word, one.lines, now)}
        for number, line in enumerate(corpus.lines(scope.file) if rebound else (), 1):
            used = rebound.intersection(re.findall(r"(?<![\w.])\w+", line))
            if used and (owner := corpus.owner(scope.file, number)).kind != "module":
                yield Step(owner, 1, f"now imports another {min(used)}")


def _is_rebound(name: str, lines: tuple[str, ...], now: set[str]) -> bool:
    """Whether the import lines that give this name differ in where they take it from."""
    sources: dict[bool, set[str]] = {True: set(), False: set()}
    for line in lines:
        source = re.search(r"from\s+(\S+)", line)
        if re.search(rf"\b{name}\b", line.replace(source[0], "") if source else line):
            sources[line in now].add(source[1] if source else line)
    return all(sources.values()) and sources[True] != sources[False]


def _changed(change: Change) -> list[Changed]:
    """The fields of a class that is added or removed whole are not listed apart."""
    whole = {one.scope.id for one in change.scopes if one.status in ("added", "removed")}
    found = []
    for one in change.scopes:
        scope, reason = one.scope, str(one.status)
        if scope.parent_id in whole and scope.parent_id != scope.file and scope.kind == "variable":
            continue
        if one.successor:
            is_moved = one.successor.name == scope.name and one.successor.file != scope.file
            reason = (
                f"moved to {one.successor.file}"
                if is_moved
                else f"renamed to {named(one.successor)}"
            )
        elif one.status == "comments":
            reason = "only comments changed"
        found.append(Changed.of(scope, reason, status=one.status))
    return sorted(found, key=lambda c: (not is_code(c.language), c.is_test, c.file, c.start_line))


def _tests(steps: list[Step], corpus: Corpus) -> list[Step]:
    """A `conftest.py` that fails, or a fixture that all use, takes its whole folder with it."""
    steps = [step for step in steps if not step.is_remote]
    tests = {step.scope.id: step for step in steps if is_test_case(step.scope)}
    for step in steps:
        scope = step.scope
        is_for_all = scope.kind == "module" or any(
            "autouse=True" in one for one in scope.decorators
        )
        is_handled = scope.kind == "module" and not scope.file.endswith("conftest.py")
        if scope.is_test and scope.language == "python" and is_for_all and not is_handled:
            folder = scope.file.removesuffix("conftest.py")
            files = [p for p, file in corpus.files.items() if file.is_test and p.startswith(folder)]
            reason = f"runs with {named(scope)}"
            for test in filter(is_test_case, corpus.snapshot.find(Selection(files=files))):
                tests.setdefault(test.id, Step(test, step.distance + 3, reason, step.origin))
    return sorted(tests.values(), key=lambda s: (s.distance, s.scope.file, s.scope.start_line))


def _measured_tests(
    file: Path, starts: list[Step], change: Change, corpus: Corpus, notes: list[str]
) -> list[Step]:
    """The graph still answers for what the file cannot: new code, and code that runs at import."""
    run = coverage.lines_run(file, corpus, {step.scope.file for step in starts})
    earlier = {one.scope.id: one.before for one in change.scopes if one.status == "modified"}
    by_context: dict[str, Scope] = {}
    unmeasured = []
    for step in starts:
        scope, before = step.scope, earlier.get(step.scope.id)
        if (
            scope.is_test
            or not before
            or scope.file not in run
            or scope.kind not in ("function", "method")
        ):
            unmeasured.append(step)
            continue
        body = _body_lines(before, change.files[scope.file][0].lines)
        contexts = {context for context, lines in run[scope.file].items() if lines & body}
        by_context |= dict.fromkeys(contexts - {coverage.AT_IMPORT}, scope)
        if coverage.AT_IMPORT in contexts or not contexts:
            unmeasured.append(step)
    walk = Dependents(change.after, exhaustive=True)
    walk.walk(unmeasured)
    tests = {step.scope.id: step for step in _tests(list(walk.reached.values()), corpus)}
    for context, test in coverage.tests_named(by_context, corpus).items():
        tests[test.id] = Step(test, 1, f"ran {named(by_context[context])}")
    notes.append(f"{file.name} is taken to be from before the change.")
    if names := [named(step.scope) for step in unmeasured if not step.scope.is_test]:
        notes.append(f"It cannot tell which tests run {_some(names)}, so the graph chose those.")
    return sorted(tests.values(), key=lambda s: (s.distance, s.scope.file, s.scope.start_line))


def _body_lines(scope: Scope, lines: list[str]) -> set[int]:
    """Without the decorators and the signature, which run at import."""
    span = range(scope.start_line, scope.end_line + 1)
    opening = next((n for n in span if re.search(r"(\)|->.*):\s*(#.*)?$", lines[n - 1])), 0)
    return {number for number in span if number > opening}


def _ways_in(walk: Dependents, change: Change) -> list[Way]:
    ways = []
    for entry in change.after.entries():
        if (step := walk.reached.get(entry.handler or "")) and not step.scope.is_test:
            reason = f"{named(step.scope)} {'is ' if step.distance == 0 else ''}{step.explained}"
            place = {
                name: getattr(entry, name) for name in ("kind", "name", "handler", "file", "line")
            }
            ways.append(Way(**place, reason=reason, distance=step.distance))
    return sorted(ways, key=lambda way: way.distance)


def _limits(change: Change, walk: Dependents, has_no_test: bool) -> Iterator[str]:
    as_text = {one.scope.file for one in change.scopes if not is_code(one.scope.language)}
    if unknown := sorted(path for path in {*as_text, *change.unread} if not _PROSE.fullmatch(path)):
        yield (
            f"The graph does not know what depends on {_some(unknown)}. A change to configuration, "
            "data or dependencies can bear on any test."
        )
    remote = (s.scope for s in walk.reached.values() if s.is_remote and is_test_case(s.scope))
    if files := list(dict.fromkeys(scope.file for scope in remote)):
        yield (
            f"The tests of a client in another language are left out ({len(files)} files, such as "
            f"{files[0]}), since such tests seldom run the server."
        )
    if walk.is_cut:
        yield f"The lists stop after the nearest {NEAREST:,} scopes or so. --all and --tests go on."
    if has_no_test:
        yield "No test was found that reaches the change. One may still do so at run time."


def _some(names: list[str]) -> str:
    more = len(names) - _NAMED_IN_A_NOTE
    return ", ".join(names[:_NAMED_IN_A_NOTE]) + (f" and {more:,} more" if more > 0 else "")
