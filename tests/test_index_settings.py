"""Settings that skip validation must be the very ones that validation would give."""

import itertools
import json
import os
import random

import pytest

from sleuth import Sleuth, SleuthError
from sleuth.index_settings import TEXT_SETTINGS, load_index_settings
from sleuth.settings import Settings, default_home, load_settings
from sleuth.settings_sources import LIST_SETTINGS

READ = ("home", "include", "exclude", "readmit", "max_file_mb", "store_url", "tenant")
TEXTS = ["a", "docs/", "a,b", "a, b", "é *", "", " ", " a", "a\n", "\x1ca", "a\xa0", "\udce9", "5"]
VALUES = [
    *TEXTS,
    *([text] for text in TEXTS),
    [],
    ["a", "b"],
    ["a", 1],
    3,
    -1,
    True,
    None,
    {"a": "b"},
]


@pytest.fixture(autouse=True)
def no_other_variables(monkeypatch):
    for name in [name for name in os.environ if name.startswith("SLEUTH_TEST_")]:
        monkeypatch.delenv(name)


def outcome(load, flags):
    try:
        settings = load(**flags)
    except SleuthError as error:
        return type(error), str(error)
    full = settings.in_full()
    return [getattr(settings, name) for name in READ], full, full.model_fields_set


def assert_alike(monkeypatch, given):
    """`given` has a source, a name and a value for each setting."""
    file, flags = {}, {}
    with monkeypatch.context() as patch:
        for source, name, value in given:
            if source == "variable":
                patch.setenv(f"SLEUTH_{name.upper()}", str(value))
            else:
                (file if source == "file" else flags)[name] = value
        (default_home() / "settings.json").write_text(json.dumps(file))
        assert outcome(load_index_settings, flags) == outcome(load_settings, flags), given


def test_one_setting_gives_the_same_values_or_the_same_error(monkeypatch):
    sources = itertools.cycle(["file", "variable", "flag"])
    for name in (*TEXT_SETTINGS, *LIST_SETTINGS, "max_file_mb", "store_url", "tenant", "modle"):
        for value in VALUES:
            assert_alike(monkeypatch, [(next(sources), name, value)])


def test_the_sources_have_the_same_precedence(monkeypatch):
    draw = random.Random(1).choice
    for _ in range(100):
        given = [
            (source, draw(["include", "exclude", "model"]), draw([source, [source], [source], 3]))
            for source in ("file", "variable", "flag")
        ]
        assert_alike(monkeypatch, given)


def test_a_wrong_setting_is_refused_at_once_though_indexing_does_not_read_it(monkeypatch, repo):
    monkeypatch.setenv("SLEUTH_MAX_ROUNDS", "many")
    with pytest.raises(SleuthError, match="'max_rounds' from SLEUTH_MAX_ROUNDS is wrong"):
        Sleuth(repo)


def test_settings_are_those_of_the_moment_when_the_client_was_made(monkeypatch, repo):
    monkeypatch.setenv("SLEUTH_MODEL", "ollama:first")
    exclude = ["docs/"]
    sleuth = Sleuth(repo, exclude=exclude)
    monkeypatch.setenv("SLEUTH_MODEL", "ollama:second")
    exclude.append("shop/")
    assert type(sleuth.settings) is Settings
    assert (sleuth.settings.model, sleuth.settings.exclude) == ("ollama:first", ("docs/",))
