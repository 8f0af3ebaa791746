"""A result with few users says what else there is, and one that says nothing can be trusted."""

import pytest

from tests.query.helpers import look_up, named, scopes, step, write

JOB = {"app/jobs.py": 'def sweep():\n    """sweep away."""\n    return 1\n'}
CLEAN = "[q1] named('sweep').callers() gave 0 scopes. 0 unresolved sites with the same name."


def receipt(host, name="sweep"):
    return str(scopes(host, named(name), step("callers")))


def mentioned(host, name):
    found = look_up(host, "mentions", plan={"steps": [named(name)]}).rows
    return [(mention.file, mention.line, mention.setting) for mention in found]


def test_each_kind_of_mention_is_named_with_its_file(tmp_path, open_host):
    files = {
        "app/beat.py": 'A = {"task": "some text: sweep"}\nB = """\nsweep\n"""\n',
        "page.html": "{{ job.sweep }}\n",
        "cron.yml": "run: sweep\n",
        "run.pl": "jobs.sweep()\n",
        "README.md": "Call sweep.\n",
    }
    host = open_host(write(tmp_path, JOB | files))
    assert receipt(host) == (
        f"{CLEAN} Its name also stands in strings (app/beat.py); templates (page.html); "
        "configuration (cron.yml); languages that are not parsed (run.pl); mentions() lists them."
    )
    assert mentioned(host, "sweep") == [
        ("app/beat.py", 1, "string"),
        ("app/beat.py", 3, "string"),
        ("page.html", 1, "template"),
        ("cron.yml", 1, "configuration"),
        ("run.pl", 1, "unparsed"),
        ("app/jobs.py", 2, "comment"),
        ("README.md", 1, "prose"),
    ]


def test_comments_prose_and_namesakes_leave_a_zero_clean(tmp_path, open_host):
    files = {
        "app/other.py": "# sweep\ndef f(sweep):\n    return sweep + sweeping\n",
        "web/a.ts": "export const x = { sweep: 1 };\n",
        "README.md": "Call sweep.\n",
    }
    assert receipt(open_host(write(tmp_path, JOB | files))) == CLEAN


def test_a_use_with_an_edge_is_no_mention_on_whichever_line_the_name_stands(tmp_path, open_host):
    code = "from app.jobs import (\n    sweep,\n)\n\ndef f():\n    sweep()\n"
    host = open_host(write(tmp_path, JOB | {"app/use.py": code}))
    assert mentioned(host, "sweep") == [("app/jobs.py", 2, "comment")]


@pytest.mark.parametrize(
    ("files", "name", "said"),
    [
        (
            {"app/use.py": "from app.jobs import sweep\nALL = [sweep]\n"},
            "sweep",
            "other kinds of use, in app/use.py",
        ),
        ({"app/big.py": "x = 1\n" * 400_000}, "sweep", "not in the index: app/big.py"),
        (
            {"a.py": "class A:\n    def __len__(self):\n        return 0\n"},
            "__len__",
            "language may call A.__len__",
        ),
        ({"a.go": "package a\nfunc init() {}\n"}, "init", "language may call init"),
        (
            {"a.py": "import atexit\n@atexit.register\ndef bye():\n    pass\n"},
            "bye",
            "has @atexit.register",
        ),
        (
            {"a.py": "class A:\n    def f(self): ...\nclass B(A):\n    def f(self): ...\n"},
            "B.f",
            "overrides A.f",
        ),
        (
            {"a.py": "import threading\nclass A(threading.Thread):\n    def run(self): ...\n"},
            "A.run",
            "extends threading.Thread",
        ),
        (
            {"a.py": "import asyncio\nclass A(asyncio.Protocol):\n    def eof_received(s): ...\n"},
            "A.eof_received",
            "extends asyncio.Protocol",
        ),
    ],
)
def test_a_zero_says_how_else_the_scope_may_be_used(tmp_path, open_host, files, name, said):
    assert said in receipt(open_host(write(tmp_path, JOB | files)), name)


def test_many_tests_are_no_more_proof_than_none(tmp_path, open_host):
    tests = "".join(f"def test_{n}():\n    sweep()\n" for n in range(20))
    files = {"test_a.py": f"from app.jobs import sweep\n{tests}", "cron.yml": "run: sweep\n"}
    assert "configuration (cron.yml)" in receipt(open_host(write(tmp_path, JOB | files)))


def test_an_unread_setting_is_said_to_be_a_setting(tmp_path, open_host):
    files = {"site/settings/base.py": "INSTALLED_APPS = []", "site/settings/live.py": "USE_TZ = 1"}
    host = open_host(write(tmp_path, files | {"game/settings.py": "VOLUME = 1"}))
    assert "a library may read it" in str(scopes(host, named("USE_TZ"), step("consumers")))
    assert "may read it" not in str(scopes(host, named("VOLUME"), step("consumers")))


def test_a_script_may_hand_a_name_to_another_language(tmp_path, open_host):
    files = {"run.sh": "python -m jobs sweep\n", "a.lua": "-- sweep\n", "a.sql": "-- sweep\n"}
    found = mentioned(open_host(write(tmp_path, JOB | files)), "sweep")
    assert {(file, setting) for file, _, setting in found} == {
        ("run.sh", "string"),
        *((file, "comment") for file in ("a.lua", "a.sql", "app/jobs.py")),
    }


def test_a_component_that_is_not_imported_is_a_candidate(tmp_path, open_host):
    files = {"AppLink.vue": "<template><a /></template>", "Nav.vue": "<template><app-link />"}
    assert "1 unresolved site" in receipt(open_host(write(tmp_path, files)), "AppLink")
