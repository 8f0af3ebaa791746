import json
import re
from urllib.parse import unquote

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from sleuth import Sleuth
from sleuth.cli.mapping import map_code
from sleuth.errors import NotFound
from sleuth.query import plans
from sleuth.query.map.build import first_sentence
from sleuth.query.map.links import choose_drawn
from sleuth.query.map.model import Link, holds
from sleuth.query.map.partition import MAX_COMPONENTS, partition
from sleuth.query.overview import map_fields
from sleuth.query.render.blocks import summarise

PLACE = {"name": "f", "file": "a.py", "line": 1}
SHOP = {
    "README.md": "# Shop\n\nIt sells things.\n",
    "pyproject.toml": '[project]\nname = "shop"\ndependencies = ["django", "flask", "celery"]\n',
    "main.py": 'from api.routes import app\n\nif __name__ == "__main__":\n    app.run()\n',
    "api/__init__.py": '"""The <b>HTTP</b> front, e.g. `app`. It is thin."""\n',
    "api/routes.py": (
        "from flask import Flask\nfrom billing.charge import charge\n\napp = Flask(__name__)\n\n\n"
        '@app.route("/pay")\ndef pay():\n    charge(1)\n    return charge(2)\n'
    ),
    "billing/charge.py": (
        "from celery import shared_task\nfrom store.models import Order\n\n\n"
        "@shared_task\ndef charge(n):\n    return Order(n)\n"
    ),
    "store/models.py": (
        "from django.db import models\n\n\nclass Base(models.Model):\n    pass\n\n\n"
        "class Order(Base):\n    pass\n\n\nclass Helper:\n    pass\n"
    ),
    "store/migrations/0001_initial.py": "operations = []\n",
    "examples/demo.py": "from billing.charge import charge\n",
    "tests/test_pay.py": "from api.routes import pay\n\n\ndef test_pay():\n    pay()\n",
}


def write(root, files):
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(text, encoding="utf-8")
    return root


@pytest.fixture
def shop(tmp_path):
    return write(tmp_path / "shop", SHOP)


def components(sizes):
    return set(partition(sizes)[0].values())


def files(folder, count, weight=10):
    return {f"{folder}/f{number}.py": weight for number in range(count)}


def test_the_map_of_an_application(shop):
    found = json.loads(Sleuth(shop).map().model_dump_json())
    assert {c["path"] for c in found["components"]} == {"api", "billing", "store", "main.py"}
    assert {(each["from"], each["to"]) for each in found["links"]} == {
        ("main.py", "api"),
        ("api", "billing"),
        ("billing", "store"),
    }
    first = found["links"][0]  # two calls, and the import of a module and of a name
    assert [first[key] for key in ("count", "name", "file")] == [4, "charge", "api/routes.py"]
    assert {(e["kind"], e["component"]) for e in found["entries"]} == {
        ("route", "api"),
        ("job", "billing"),
        ("main", "main.py"),
    }
    assert [(m["name"], m["line"]) for m in found["models"]] == [("Order", 8), ("Base", 4)]
    assert [each["name"] for each in found["libraries"]] == ["celery", "django", "flask"]
    assert [place["file"] for place in found["reading"]][:2] == ["README.md", "main.py"]
    left_out = {part["reason"]: part["files"] for part in found["left_out"]}
    assert left_out == {"documents": 2, "tests": 1, "examples": 1, "migrations": 1}


def test_every_link_of_the_markdown_leads_to_source(shop):
    text = Sleuth(shop).map().markdown("..")
    targets = re.findall(r"\]\(\.\./([^)#]*)(?:#L(\d+))?\)", text)
    assert len(targets) == text.count("](") > 15
    for path, line in targets:
        assert (shop / unquote(path)).exists()
        assert not line or int(line) <= SHOP[path].count("\n")
    assert str(shop) not in text
    assert "The \\<b\\>HTTP\\</b\\> front, e.g. `app`.\n" in text


def test_looking_inside_a_part_names_what_is_around_it(shop):
    sleuth = Sleuth(shop)
    found = sleuth.map("billing/")
    assert [each.path for each in found.components] == ["billing/charge.py"]
    assert {(link.source, link.target) for link in found.neighbours} == {
        ("api", "billing"),
        ("billing", "store"),
    }
    assert sleuth.map(shop / "billing") == found
    assert sleuth.map("charge.py").path == "billing/charge.py"
    assert [link.target for link in sleuth.map("tests").neighbours] == ["api"]
    for path, cause in (("biling", "Did you mean 'billing'"), ("../shop", "outside the repo")):
        with pytest.raises(NotFound, match=cause):
            sleuth.map(path)


def test_a_repository_with_no_code_is_mapped_by_its_documents(tmp_path):
    found = Sleuth(write(tmp_path, {"a/x.md": "# X\n", "b/y.md": "# Y\n"})).map()
    assert [each.path for each in found.components] == ["a", "b"]
    assert "no resolved use" in found.markdown()


def test_odd_names_stay_text(tmp_path):
    names = ["end", 'a"]-->b', "<img src=x>", "__x__", "a`b```", "1. x", "x (y)", "税", "%%{a}"]
    found = Sleuth(write(tmp_path, {f"{name}/m.py": "x = 1\n" for name in names})).map()
    labels = re.findall(r'^    c\d+\["([\w ./(),+#;-]+)"\]$', found.mermaid(), re.MULTILINE)
    read = [re.sub(r"#(\d+);", lambda match: chr(int(match[1])), label) for label in labels]
    assert sorted(read) == sorted(names)
    tokens = MarkdownIt().parse(found.markdown())
    inline = [child for token in tokens for child in token.children or ()]
    assert [token.info for token in tokens if token.type == "fence"] == ["mermaid"]
    assert not [child for child in inline if child.type in ("html_inline", "image")]
    assert set(names) <= {child.content for child in inline if child.type == "code_inline"}
    assert set(names) <= {unquote(child.attrs.get("href", "")) for child in inline}


def test_a_folder_that_only_groups_gives_way_to_its_parts():
    sizes = files("src/a", 5) | files("src/b", 5) | files("web", 9)
    assert components(sizes) == {"src/a", "src/b", "web"}
    java = "src/main/java/com/shop"
    assert components(files(f"{java}/a", 9) | files(f"{java}/b", 5)) == {f"{java}/a", f"{java}/b"}


def test_a_flat_package_is_mapped_by_its_files_unless_it_is_small():
    assert components(files("lib", 10) | files("bin", 1, 2)) == {*files("lib", 10), "bin"}
    assert components(files("shop", 5) | files("web", 1, 2)) == {"shop", "web"}


def test_the_lightest_folders_stay_together():
    sizes = {f"internal/p{n}/a.go": 100 + n for n in range(30)}
    assert components(sizes) == {"internal", *(f"internal/p{n}" for n in range(16, 30))}


def test_a_large_component_is_split_and_keeps_its_rest():
    ui = files("ui/src/views", 20) | files("ui/src/services", 10) | files("ui", 1)
    expected = {"ui/src/views", "ui/src/services", "ui/f0.py", "server"}
    assert components(ui | files("server", 20)) == expected


def test_an_application_gives_up_its_parts_before_slight_folders_get_room():
    sizes = files("app", 60) | files("templates", 90) | {"mail.py": 90, "shell.py": 5}
    for number in range(14):
        sizes |= files(f"app/part{number}", 9 if number < 3 else 2) | files(f"tool{number}", 1)
    found = components(sizes)
    assert found >= {"app", "app/part0", "app/part1", "app/part2", "templates", "mail.py", "."}
    assert len(found) == MAX_COMPONENTS


FOLDERS = st.lists(st.sampled_from(["src", "a", "b", "c", "d", "e", "ab"]), max_size=4)
PATHS = st.builds(lambda parts, n: "/".join([*parts, f"{n}.py"]), FOLDERS, st.integers(0, 20))


@given(st.dictionaries(PATHS, st.sampled_from([1, 5, 40, 900]), min_size=1, max_size=120))
def test_each_file_is_in_the_longest_of_few_components(sizes):
    owners, _ = partition(sizes)
    paths = set(owners.values())
    assert owners.keys() == sizes.keys()
    assert len(paths) <= MAX_COMPONENTS
    for file, owner in owners.items():
        assert owner == max((p for p in paths if holds(p, file)), key=lambda p: (p != ".", len(p)))


def test_the_overview_is_the_same_map(shop, open_host):
    [overview] = open_host(shop).look_up(plans.Overview()).rows
    assert overview.maps[""].components == Sleuth(shop).map().components
    assert [scope.id for scope in overview.entry_points] == ["main.py"]
    assert "- api (2, routes.py): app > billing" in summarise(overview)
    overview.maps["v1"] = overview.maps.pop("")
    assert map_fields(overview)["links"][0] == {
        "from": "v1:api",
        "to": "v1:billing",
        "count": 4,
        "file": "v1:api/routes.py",
        "line": 2,
    }


def test_a_program_reads_the_components(shop):
    code = "o = rag.overview()\nprint(sorted(c['path'] for c in o.components), o.models[0]['name'])"
    report = Sleuth(shop, sandbox="monty").query(code)
    assert report.output == "['api', 'billing', 'main.py', 'store'] Order"


def test_the_diagram_joins_islands_and_leaves_out_echoes():
    counts = {"ab": 90, "ba": 9, "ac": 80, "ax": 1, "xy": 50, "ar": 500, "br": 400}
    links = [
        Link(source=s, target=t, count=n, strength="medium" if n > 1 else "weak", **PLACE)
        for (s, t), n in sorted(counts.items(), key=lambda item: -item[1])
    ]
    choose_drawn(links, {"r"})
    drawn = {link.source + link.target for link in links if link.drawn}
    assert drawn == {"ab", "ac", "ax", "xy", "ar"}


@pytest.mark.parametrize(("lines", "expected"), [(1, ["core"]), (9, ["scripts", "core"])])
def test_scripts_are_tooling_unless_they_are_most_of_the_code(tmp_path, lines, expected):
    sources = {"core/a.py": "x = 1\n" * 4, "core/b.py": "", "scripts/s.py": "y = 1\n" * lines}
    found = Sleuth(write(tmp_path, sources)).map()
    assert list(dict.fromkeys(c.path.partition("/")[0] for c in found.components)) == expected


def test_a_rest_names_what_it_holds(tmp_path):
    sources = {f"src/p{n}/m.py": "x = 1\n" * (n + 1) for n in range(15)} | {"a.py": "", "b.py": ""}
    text = Sleuth(write(tmp_path, sources)).map().markdown()
    assert '["rest of src<br>(p1, p0)"]' in text
    assert "**The rest of [`src`](src)** (2 files, 3 lines of python)." in text
    assert "It holds [`p1/`](src/p1), [`p0/`](src/p0)." in text
    assert "**Other files** (2 files" in text


def test_a_deep_chain_of_folders_gives_few_components():
    sizes = {"a/" * depth + "m.py": 3**depth for depth in range(30)}
    assert len(components(sizes)) <= MAX_COMPONENTS


def test_the_command_gives_a_pipe_markdown_of_the_folder_that_is_meant(shop, monkeypatch, capsys):
    monkeypatch.chdir(shop / "api")
    map_code(".", str(shop))
    assert capsys.readouterr().out.startswith("# Map of `api`")
    map_code("store", str(shop), as_json=True)
    assert json.loads(capsys.readouterr().out)["path"] == "store"


@pytest.mark.parametrize(
    ("docstring", "summary"),
    [("Tagged JSON\n~~~~~~~~~~~\nIt tags.", "Tagged JSON"), ("Copyright Acme. It tags.", "")],
)
def test_a_summary_has_no_underline_or_legal_notice(docstring, summary):
    assert first_sentence(docstring) == summary
