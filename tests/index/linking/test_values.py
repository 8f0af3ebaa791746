"""What a name holds after a test of its type, or after a library or a list has had it."""

import pytest

from tests.index.linking.project import Project

JOBS = "def first(): ...\ndef second(): ...\n"
NARROWED = {
    "a.py": """
    class Door:
        def open(self): ...
    def use(x):
        if isinstance(x, Door):
            x.open()
        else:
            x.open()
        x.open()
    """,
    "a.ts": """
    class Door {
      open() {} }
    function use(x) {
      if (x instanceof Door)
        x.open()
      else
        x.open()
      x.open() }
    """,
    "a.php": """
    <?php class Door {
      function open() {} }
    function run($x) {
      if ($x instanceof Door) {
        $x->open();
      } else {
        $x->open(); }
      $x->open(); }
    """,
}


@pytest.mark.parametrize("file", NARROWED)
def test_a_test_of_a_type_holds_only_in_its_branch(file):
    edges = Project({file: NARROWED[file]}).edges
    assert [edge.line for edge in edges if edge.target == f"{file}::Door.open"] == [5]


@pytest.mark.parametrize(
    "statement",
    ["jobs = jobs + [second]", "jobs.extend([second])", "jobs.insert(0, second)"],
)
def test_a_list_keeps_what_is_added(statement):
    code = f"{JOBS}def use():\n  jobs = [first]\n  {statement}\n  for job in jobs: job()"
    assert Project({"a.py": code}).targets("a.py::use") == {"a.py::first", "a.py::second"}


@pytest.mark.parametrize(
    "value",
    [
        "functools.cache(jobs.first)",
        "functools.lru_cache(maxsize=8)(jobs.first)",
        "importlib.import_module('jobs').first",
        "pytest.importorskip('jobs', reason='absent').first",
    ],
)
def test_a_cache_or_an_import_by_name_gives_the_function(value):
    code = f"import functools, importlib, jobs, pytest\ndef use():\n  job = {value}\n  job()"
    assert Project({"jobs.py": JOBS, "a.py": code}).targets("a.py::use") == {"jobs.py::first"}
