import ast
import json
import re
from pathlib import Path
from typing import get_args

import pytest

import sleuth
from sleuth.graph import Certainty, EntryKind, ScopeKind
from sleuth.judge.verdict import ClaimStatus
from sleuth.query.map.model import PlaceKind, Reason
from sleuth.research import shortlist
from sleuth.research.approach import Specialist
from sleuth.research.events import Intent, Stage
from sleuth.research.replies import NextAction, Quality
from sleuth.runs.events import Cause
from sleuth.server.web import explore, markdown
from sleuth.workspace.status import IndexState, VectorState

PACKAGE = Path(sleuth.__file__).parent
STATIC = PACKAGE / "server" / "web" / "static"
ENGLISH, FRENCH = (json.loads((STATIC / f"{name}.json").read_bytes()) for name in ("en", "fr"))
PLACEHOLDER = re.compile(r"\{\w+\}")


def statuses(model):
    return set(get_args(model.model_fields["status"].annotation))


def shape(string):
    forms = string if isinstance(string, list) else [string]
    return [(bool(form.strip()), sorted(PLACEHOLDER.findall(form))) for form in forms]


def test_french_has_every_string_with_the_same_placeholders():
    assert {k: shape(v) for k, v in FRENCH.items()} == {k: shape(v) for k, v in ENGLISH.items()}


def test_the_page_has_no_text_of_its_own_and_names_only_known_strings(api):
    html = api.get("/").text
    named = re.findall(r'data-(?:t|label|title|placeholder)="([^"]+)"', html)
    assert len(named) > 50
    assert set(named) - ENGLISH.keys() == set()
    body = re.sub(r"<noscript>.*</noscript>", "", html)
    assert set(re.sub(r"<[^>]+>", " ", body).split()) == {"Sleuth", "English", "Français"}


def test_the_scripts_name_only_known_strings():
    scripts = "".join(path.read_text(encoding="utf-8") for path in STATIC.glob("*.js"))
    groups = {key.partition(".")[0] for key in ENGLISH} - {"server"}
    named = {key for key, group in re.findall(r'"((\w+)\.[\w.]+)"', scripts) if group in groups}
    assert len(named) > 50
    assert named - ENGLISH.keys() == set()


@pytest.mark.parametrize(
    ("group", "values"),
    {
        "stage": get_args(Stage),
        "intent": get_args(Intent),
        "claim": get_args(ClaimStatus),
        "failed": get_args(Cause),
        "quality": get_args(Quality),
        "next": get_args(NextAction),
        "specialist": get_args(Specialist),
        "kind": get_args(ScopeKind),
        "entries": get_args(EntryKind),
        "entry": get_args(EntryKind),
        "role": set(get_args(shortlist.Role)) - {"related"},
        "relation": shortlist._RELATIONS,
        "group": get_args(explore.GroupName),
        "reading": get_args(PlaceKind),
        "left_out": get_args(Reason),
        "call": get_args(Certainty),
        "flag": [flag.replace(" ", "_") for flag in markdown.FLAGS],
        "index": statuses(IndexState),
        "vectors": statuses(VectorState) - {"off"},
    }.items(),
)
def test_each_value_of_a_fixed_set_has_a_string(group, values):
    assert values
    assert {f"{group}.{value}" for value in values} - ENGLISH.keys() == set()


def test_every_limit_is_translated():
    calls = [
        node
        for path in PACKAGE.rglob("*.py")
        if re.search(r"raise (OverLimit|Overloaded)\(", source := path.read_text(encoding="utf-8"))
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Call) and ast.unparse(node.func) in ("OverLimit", "Overloaded")
    ]
    said = {re.sub(r"\{.*?\}", "{}", ast.unparse(c.args[0]).lstrip("f")[1:-1]) for c in calls}
    assert len(said) > 5
    assert said - {PLACEHOLDER.sub("{}", str(sentence)) for sentence in ENGLISH.values()} == set()


def test_the_server_still_says_the_sentences_that_are_translated():
    source = "".join(path.read_text(encoding="utf-8") for path in PACKAGE.rglob("*.py"))
    source = re.sub(r'"\n +f?"', "", source)  # a sentence may be written over two lines
    reworded = [
        key
        for key, sentence in ENGLISH.items()
        if key.startswith("server.") and not sentence.startswith("Input should")  # pydantic's
        if max(PLACEHOLDER.split(sentence), key=len).strip(" .':").removeprefix("It ") not in source
    ]
    assert reworded == []
