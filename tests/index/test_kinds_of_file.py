"""Telling a file's language, whether it is a test, and how the settings have it read."""

import json

import pytest

from sleuth.errors import SleuthError
from sleuth.index.detect import is_test_source
from sleuth.index.formats.source import read_source
from sleuth.index.languages import language_of
from tests.index.project import Project


@pytest.mark.parametrize(
    ("path", "text", "language"),
    [
        ("bin/clean", "#!/usr/bin/env python3\n", "python"),
        ("bin/clean", "#! /usr/local/bin/python3.12 -u\n", "python"),
        ("bin/clean", "#!/usr/bin/env -S uv run --script\n", "python"),
        ("bin/cli", "#!/usr/bin/env NODE_ENV=production node\n", "javascript"),
        ("bin/cli", "#!/usr/bin/env -S deno run\n", "typescript"),
        ("bin/rails", "#!/usr/bin/env ruby\n", "ruby"),
        ("artisan", "#!/usr/bin/env php\n<?php", "php"),
        ("v1.2/index.cgi", "#!/usr/bin/python", "python"),
        ("tool.rb", "#!/usr/bin/env python\n", "ruby"),
        ("bin/report", "#!/usr/bin/perl\n", None),
        ("bin/report", "#!/usr/bin/env pythonista\n", None),
        ("notes", "run it with\n#!/usr/bin/python\n", None),
        ("gallery.module", "<?php\n", "php"),
        ("gallery.install", "\n<?php\n", "php"),
        ("debian/shop.install", "usr/bin/shop\n", None),
        ("macros.inc", "%define A 1\n", None),
        ("kernel.cu", "", "cpp"),
        ("blink.ino", "", "cpp"),
        ("lib/Rakefile", "", "ruby"),
    ],
)
def test_the_language_is_told_from_the_name_and_the_text(path, text, language):
    assert language_of(path, text) == language


@pytest.mark.parametrize(
    ("path", "text", "is_test"),
    [
        ("src/main/java/BloodTest.java", "class BloodTest { void testAgain() {} }", False),
        ("src/main/java/org/spec/Rule.java", "class Rule {}", False),
        ("src/commonMain/kotlin/TypeSpec.kt", "class TypeSpec", False),
        ("tests/app/src/main/java/A.java", "class A {}", True),
        ("shop/ab_test.py", "def variant(user):\n    return user.id % 2\n", False),
        ("shop/ab_test.py", "def test_variant():\n    pass\n", True),
        ("shop/test_views.py", "class Views(django.test.TestCase): ...", True),
        ("tests/ab_test.py", "DATA = 1", True),
        ("Clinic/BloodTest.cs", "class BloodTest {}", False),
        ("Clinic/BloodTest.cs", "class BloodTest { [Fact] void A() {} }", True),
        ("app/Models/LabTest.php", "<?php class LabTest extends Model {}", False),
    ],
)
def test_a_name_alone_does_not_make_a_test(path, text, is_test):
    assert is_test_source(path, text) == is_test
    assert read_source(path, text.encode()).parsed.scopes[0].is_test == is_test


def described(project, **settings):
    with project.snapshot(**settings) as snapshot:
        return {file.path: (file.language, file.is_test) for file in snapshot.files()}


def test_a_repository_maps_suffixes_and_names_its_tests(tmp_path):
    files = {"a.tpl.X": "def f(): pass\n", "b.h": "int b;\n", "qa/c.py": "", "qa/d.txt": "d\n"}
    project = Project(tmp_path, files | {"qa/c.py": "c = 1\n", "spec/e.py": "e = 1\n"})
    assert described(project)["spec/e.py"] == ("python", True)
    own = {"languages": {"*.x": "ruby", "tpl.x": "Python", ".h": "text"}}
    project.write({".sleuth.json": json.dumps(own | {"tests": ["./qa/", "!./spec/"]})})
    assert ".sleuth.json" in project.refresh().notes[0]
    assert described(project) == {
        ".sleuth.json": ("text", False),
        "a.tpl.X": ("python", False),
        "b.h": ("text", False),
        "qa/c.py": ("python", True),
        "qa/d.txt": ("text", True),
        "spec/e.py": ("python", False),
    }
    assert project.refresh().parsed == 0


@pytest.mark.parametrize(
    ("own", "message"),
    [
        ({"languages": {".x": "pyton"}}, "unknown language 'pyton'.*python"),
        ({"languages": ["php"]}, "must map suffixes to languages"),
        ({"languages": {"src/*.x": "php"}}, "is not a suffix"),
        ({"tests": 3}, "must be a list of patterns"),
        ({"max_file_mb": 50}, "may not set max_file_mb"),
        ({"readmit": [".env"]}, "may not set readmit"),
    ],
)
def test_what_a_repository_may_not_say_is_refused(tmp_path, own, message):
    with pytest.raises(SleuthError, match=message):
        Project(tmp_path, {".sleuth.json": json.dumps(own), "a.py": "a = 1\n"}).refresh()


def test_the_user_may_raise_the_size_limit_and_readmit_a_secret_file(tmp_path):
    token = "ghp_" + "aB3dE5gH7j" * 3 + "K9mN1p"
    files = {"big.txt": (" " * 999 + "\n") * 2_100 + "end\n", "a.py": "a = 1\n", ".env": "A=1\n"}
    project = Project(tmp_path, files | {"ci.env": f"REGION=north\nTOKEN={token}\n"})
    wider = {"max_file_mb": 3, "readmit": ("ci.env",)}
    assert project.paths(**wider) == ["a.py", "big.txt", "ci.env"]
    with project.snapshot(**wider) as snapshot:
        assert snapshot.texts(["ci.env"])["ci.env"] == "REGION=north\nTOKEN=[masked]\n"
    assert project.paths() == ["a.py"]
