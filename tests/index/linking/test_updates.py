import os
import random
import subprocess
import sys
from pathlib import Path

import pytest

from tests.index.linking.project import Project

PYTHON_FILES = ["a.py", "b.py", "c.py", "p/__init__.py", "p/a.py", "src/b.py", "tests/conftest.py"]
SCRIPT_FILES = ["a.ts", "b.ts", "a.js", "p/index.ts", "c/index.js"]
PYTHON = [
    "from {M} import {N}",
    "from {M} import {N} as {O}",
    "from {M} import *",
    "import {M}\n{M}.{N}().{O}()",
    "def {N}(x=None): return {O}(x)",
    "def {N}(x): x.{O}(); return x()",
    "def {N}(x: {O}) -> {P}: x.{N}()",
    "@{O}\ndef {N}(): yield {P}",
    "class {N}({O}):\n    def {P}(self): self.{O} = {P}(); return self.{N}()",
    "class {N}:\n    def {O}(self): return self\n    def __init__(self, x): self.{P} = x",
    "{N} = {O}({P})",
    "{N}({O}).{P}()",
    "{N}({O}())",
    "",
]
SCRIPT = [
    "import {{ {N} }} from '{S}'",
    "export * from '{S}'",
    "export {{ {N} as {O} }} from '{S}'",
    "export function {N}(x) {{ x(); return {O}(x) }}",
    "export class {N} extends {O} {{ {P}() {{ return this.{O}() }} }}",
    "export const {N} = {{ ...{O}, {P}() {{}} }}",
    "new {N}({O}).{P}()",
]
FRAMEWORK_FILES = ["a.py", "b.py", "c.py", "p/settings.py", "tests/test_a.py", "a.ts"]
PRELUDE = """import celery, fastapi, requests, typing
from django import conf, dispatch, urls
"""
FRAMEWORK = [
    "from {M} import *",
    "from {M} import {N} as {O}",
    "{N} = fastapi.APIRouter(prefix='/{O}')",
    "{N} = fastapi.APIRouter()\n@{N}.get('/{O}')\ndef {P}{P}(): ...",
    "@{N}.get('/{O}')\ndef {P}{P}(): ...",
    "{N}.include_router({O}, prefix='/{P}')",
    "urlpatterns = [urls.path('{N}/', urls.include('{M}')), urls.path('{O}', {P}{P})]",
    "requests.get('/{N}/{O}'); requests.get('/{N}'); requests.get(f'{{base}}/{P}')",
    "{N} = dispatch.Signal()\n@dispatch.receiver({N})\ndef {O}{O}(): ...",
    "{N}.connect({O}{O}); {P}.send()",
    "@celery.shared_task\ndef {N}{N}(): {O}{O}.delay(); conf.settings.{P}; '{M}.{P}{P}'",
    "INSTALLED_APPS = []",
    "class Msg: ...\nHook = typing.Callable[[Msg], None]",
    "def {N}{N}(m: Msg) -> None: ...\nhooks = [{N}{N}]",
    "def run(hook: Hook): hook(1)",
    "def {O}(x):\n    def inner(): x()\n    return inner\n@{O}\ndef {P}{P}(): {N}{N}()",
]
CONFIGS = {
    "tsconfig.json": ['{"compilerOptions": {"paths": {"lib": ["a"]}}}', '{"extends": 1', "{}"],
    "p/package.json": ['{"name": "lib"}', '{"name": "other"}'],
}


def statement(rng, path, python=PYTHON):
    names = dict(zip("NOP", rng.choices("fgh", k=3), strict=True))
    modules = {
        "M": rng.choice(["a", "b", "c", "p", "p.a"]),
        "S": rng.choice(["./a", "./b", "./c", "lib"]),
    }
    return rng.choice(python if path.endswith(".py") else SCRIPT).format(**names, **modules)


def edited(rng, path, statements):
    if path in CONFIGS:
        return [rng.choice(CONFIGS[path])]
    if not statements:
        return [statement(rng, path) for _ in range(5)]
    at = rng.randrange(len(statements))
    return [*statements[:at], statement(rng, path), *statements[at + rng.randrange(2) :]]


@pytest.mark.parametrize("seed", range(40))
def test_any_sequence_of_changes_equals_a_cold_build(seed):
    rng = random.Random(seed)
    paths = PYTHON_FILES if seed % 3 else [*SCRIPT_FILES, *CONFIGS]
    files = {path: edited(rng, path, None) for path in paths}
    project = Project({path: "\n".join(lines) for path, lines in files.items()})
    for _ in range(12):
        change = {}
        for path in rng.sample(paths, rng.choice([1, 1, 2, 3])):
            if rng.random() < 0.2:
                change[path] = None
                files.pop(path, None)
            else:
                files[path] = edited(rng, path, files.get(path))
                change[path] = "\n".join(files[path])
        project.update(change)
        cold = Project(
            {path: "\n".join(files[path]) for path in rng.sample(sorted(files), len(files))}
        )
        assert project.links == cold.links
        assert project.dangling() == []
    project.update(dict.fromkeys(files))
    assert set(project.memory) <= {"paths"}


def test_framework_edges_and_entries_equal_a_cold_build():
    rules = set()
    for rng in map(random.Random, range(12)):

        def text(path, rng=rng):
            if path.endswith(".ts"):
                return f"export const get = () => fetch(base + '/{rng.choice('fgh')}')"
            return PRELUDE + "\n".join(statement(rng, path, FRAMEWORK) for _ in range(10))

        files = {path: text(path) for path in FRAMEWORK_FILES}
        project = Project(files)
        for path in rng.choices(FRAMEWORK_FILES, k=8):
            added = f"{files.get(path) or ''}\n{statement(rng, path, FRAMEWORK)}"
            files[path] = rng.choice([None, text(path), added, added])
            project.update({path: files[path]})
            cold = Project({path: text for path, text in reversed(files.items()) if text})
            assert project.links == cold.links
            assert project.dangling() == []
            rules |= {edge.rule for edge in project.edges}
            if any(e.certainty == "dispatch" and not e.rule for e in project.edges):
                rules.add("function type")
    assert rules >= {
        "fetch",
        "requests.request",
        "celery.delay",
        "django.signal",
        "django.settings",
        "python.decorator",
        "function type",
    }


def test_the_hash_seed_changes_nothing():
    program = (
        "from tests.index.linking.test_updates import *\n"
        "for rng in map(random.Random, range(20)):\n"
        "    print(Project({p: '\\n'.join(edited(rng, p, None)) for p in PYTHON_FILES}).links)"
    )
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", program],
            env={**os.environ, "PYTHONHASHSEED": seed},
            cwd=Path(__file__).parents[3],
        )
        for seed in "12"
    )
    assert b"Edge(" in first
    assert first == second


def test_an_edge_appears_when_its_target_is_added_later():
    project = Project({"shop.py": "import tax\ntax.rate()", "tax.py": ""})
    assert project.sites == {("calls", "rate")}
    project.update({"tax.py": "def rate(): ..."})
    assert (project.targets("shop.py"), project.sites) == ({"tax.py::rate"}, set())


def test_only_the_files_that_read_what_changed_are_linked_again():
    tax = "def rate(): return 1\ndef cap(): ...\n"
    project = Project(
        {"tax.py": tax, "a.py": "import tax\ntax.rate()", "b.py": "import tax\ntax.cap()"}
    )
    assert project.update({"tax.py": "\n\nprint(lambda: 1)\n" + tax}) == {"tax.py"}
    assert project.update({"tax.py": tax.replace("cap", "top")}) == {"tax.py", "b.py"}
