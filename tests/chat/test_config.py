import json
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from sleuth.chat import config
from sleuth.chat.agents import default_prompts
from sleuth.chat.config import ConfigFile
from sleuth.chat.prompts import PromptError, Variables, check_prompt, render
from sleuth.errors import SleuthError
from tests.scripted import ANSWER, Script


def stored(home):
    return json.loads((home / "settings.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    ("profile", "always", "rewriting", "intents", "history"),
    [
        (None, False, (True, 1), "greeting chitchat out_of_scope", 10),
        ("general", False, (True, 1), "greeting chitchat out_of_scope", 10),
        ("faq_support", False, (False, 0), "greeting chitchat", 15),
        ("legal_compliance", True, (True, 2), "out_of_scope clarification", 10),
        ("reports_analysis", False, (True, 1), "greeting out_of_scope", 10),
    ],
)
def test_each_profile_gives_its_defaults(home, profile, always, rewriting, intents, history):
    loaded = ConfigFile(home, profile=profile).load()
    assert (loaded.always_retrieve, loaded.max_history_messages) == (always, history)
    assert (loaded.query_rewriting.enabled, loaded.query_rewriting.num_rewrites) == rewriting
    assert loaded.detect_intents == ["question", *intents.split()]
    assert config.modified(loaded) == []


def test_an_update_is_partial_and_a_reset_keeps_the_rest(home):
    (home / "settings.json").write_text('{"max_rounds": 3, "exclude": ["données/"]}', "utf-8")
    ConfigFile(home).update(
        {"query_rewriting": {"num_rewrites": 3}, "response_language": "Français"}
    )
    changed = ConfigFile(home).update(
        {"query_rewriting": {"enabled": False}, "debug_default": True}
    )
    assert changed == ConfigFile(home).load()
    assert config.modified(changed) == [
        "query_rewriting.enabled",
        "query_rewriting.num_rewrites",
        "debug_default",
    ]
    assert not ConfigFile(home).update({"debug_default": None}).debug_default
    assert config.modified(ConfigFile(home).reset()) == []
    kept = {"version": 1, "max_rounds": 3, "exclude": ["données/"], "response_language": "Français"}
    assert stored(home) == kept


def test_a_whole_form_sent_back_pins_only_what_was_changed(home):
    prompts = {name: text.replace("\n", "\r\n") for name, text in default_prompts().items()}
    ConfigFile(home).update(
        ConfigFile(home).load().model_dump() | prompts | {"analyzer_timeout": 30}
    )
    assert stored(home)["agents"] == {"analyzer_timeout": 30}
    changed = ConfigFile(home).update({"profile": "faq_support"})
    assert (changed.max_history_messages, changed.analyzer_timeout) == (15, 30)


def test_a_whole_form_with_another_profile_keeps_only_the_overrides(home):
    own = {"analyzer_timeout": 30, "query_rewriting": {"num_rewrites": 3}}
    form = ConfigFile(home).update(own).model_dump()
    changed = ConfigFile(home).update(form | {"profile": "faq_support", "debug_default": True})
    assert stored(home)["agents"] == own | {"debug_default": True}
    assert (changed.max_history_messages, changed.query_rewriting.enabled) == (15, False)


@pytest.mark.parametrize(
    ("changes", "field", "reason"),
    [
        ({"max_history_messages": 51}, "max_history_messages", "50"),
        ({"query_rewriting": {"num_rewrites": 6}}, "query_rewriting.num_rewrites", "5"),
        ({"query_rewriting": {"count": 1}}, "query_rewriting.count", "unknown"),
        ({"query_rewriting": True}, "query_rewriting", "dictionary"),
        ({"analyzer_timeout": 4}, "analyzer_timeout", "5"),
        ({"analyzer_model": "opnai:x"}, "analyzer_model", "Did you mean 'openai'"),
        ({"detect_intents": ["rant"]}, "detect_intents", "greeting"),
        ({"profile": "legal"}, "profile", "legal_compliance"),
        ({"response_language": "French.\nAlso"}, "response_language", "name of a language"),
        ({"memory_stratgy": "summary"}, "memory_stratgy", "Did you mean 'memory_strategy'"),
        ({"model": None}, "model", "unknown"),
        ({"prompt_greeting": "Hi\n{{ query"}, "prompt_greeting", "line 2"),
    ],
)
def test_a_refused_change_names_its_field_and_writes_nothing(home, changes, field, reason):
    ConfigFile(home).update({"debug_default": True})
    before = stored(home)
    with pytest.raises(config.ConfigError, match=reason) as caught:
        ConfigFile(home).update({"always_retrieve": True, **changes})
    assert caught.value.field == field and stored(home) == before


def test_a_wrong_value_in_the_file_is_named_and_can_be_reset(home):
    (home / "settings.json").write_text('{"agents": {"max_history_messages": -1}}')
    with pytest.raises(SleuthError, match=r"'max_history_messages' in .*settings\.json is wrong"):
        ConfigFile(home).load()
    assert ConfigFile(home).reset().max_history_messages == 10


def test_a_variable_beats_the_file_and_is_not_saved(home, monkeypatch):
    monkeypatch.setenv("SLEUTH_PROFILE", "faq_support")
    assert ConfigFile(home).update({"debug_default": True}).max_history_messages == 15
    assert "profile" not in stored(home)
    with pytest.raises(config.ConfigError, match="fixed by SLEUTH_PROFILE"):
        ConfigFile(home).update({"profile": "general"})


def test_updates_at_once_are_all_kept(home):
    changes = {"always_retrieve": True, "debug_default": True, "persist_history": False}
    changes |= {"max_history_messages": 3, "analyzer_timeout": 9, "memory_strategy": "summary"}
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda item: ConfigFile(home).update(dict([item])), changes.items()))
    assert stored(home)["agents"] == changes


def test_a_write_that_fails_leaves_the_file_as_it_was(home, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    ConfigFile(home).update({"debug_default": True})
    before = stored(home), set(home.iterdir())
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(SleuthError, match="No space left"):
        ConfigFile(home).reset()
    assert (stored(home), set(home.iterdir())) == before


def test_a_file_with_comments_is_kept_beside_the_new_one(home):
    (home / "settings.json").write_text(text := '{\n  "max_rounds": 3, // enough\n}')
    ConfigFile(home).update({"debug_default": True})
    ConfigFile(home).reset()
    assert stored(home)["max_rounds"] == 3
    assert (home / "settings.json.bak").read_text() == text


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such modes")
def test_a_linked_file_stays_linked_and_keeps_its_mode(home, tmp_path):
    (real := tmp_path / "dotfile.json").write_text("{}")
    real.chmod(0o640)
    (home / "settings.json").symlink_to(real)
    ConfigFile(home).update({"debug_default": True})
    assert "debug_default" in real.read_text() and real.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    ("prompt", "reason"),
    [
        ("{{ qeury }}", "Did you mean 'query'"),
        ("{{ query.__class__ }}", "private"),
        ("{{ query.nothing }}", "cannot be rendered"),
        ("{% include 'judge.j2' %}", "may use only"),
        ("{{ 9 ** 9 ** 9 }}", "may use only"),
        ("{{ query.center(9999999999) }}", "may use only"),
        ("{{ query | center(9999999999) }}", "not one of"),
        ("{{ query | join('ab') | join('ab') }}", "only `intents`"),
        ("{% for a in range(99999) %}x{% endfor %}", "loop"),
        ("{% for a in intents %}{% for b in intents %}x{% endfor %}{% endfor %}", "loop"),
        ("{% for a in intents %}" + "x" * 9_000 + "{% endfor %}", "renders to over"),
        ("{{ " + "(" * 2_000 + "query" + ")" * 2_000 + " }}", "nested too deeply"),
        ("{% if query is odd %}x{% endif %}", "odd"),
        ("{# nothing #}", "renders to nothing"),
        ("x" * 10_001, "limit"),
    ],
    ids=lambda value: value[:30],
)
def test_a_prompt_that_is_wrong_or_unbounded_is_refused(prompt, reason):
    with pytest.raises(PromptError, match=reason):
        check_prompt(prompt)


def test_a_prompt_may_branch_loop_and_filter():
    prompt = (
        "{% for one in intents %}{{ one | upper }}{{ ', ' if not loop.last }}{% endfor %}"
        "; {{ intents | join('/') }} in {{ language | default('English', true) }}"
    )
    variables = Variables("Hi", "", "shop", ["question", "greeting"], 1, "")
    assert render(prompt, variables) == "QUESTION, GREETING; question/greeting in English"
    for text in default_prompts().values():
        check_prompt(text)


def test_settings_as_people_edit_them_load_and_the_language_reaches_ask(home, scripted):
    text = """// Mine
    {"version": "1", "profile": "faq_support", /* ours */ "response_language": "हिन्दी",
     "agents": {"detect_intents": ["greeting",], "prompt_greeting": "See http://a/*b*/,]",},}"""
    (home / "settings.json").write_text(text, "utf-8-sig")
    assert ConfigFile(home).load().prompt_greeting == "See http://a/*b*/,]"
    scripted(script := Script(ANSWER)).ask("What does add_tax do?")
    assert "Write the answer in हिन्दी," in script.requests[0][0]


def test_values_sent_with_another_profile_are_kept_unless_they_are_an_echo(home):
    wanted = {"profile": "faq_support", "max_history_messages": 10}
    form = ConfigFile(home, profile="faq_support").load().model_dump()
    for changes in (wanted, form | wanted):
        assert ConfigFile(home).update(changes).max_history_messages == 10
        (home / "settings.json").unlink()


def test_switching_rewriting_on_gives_it_a_rewrite(home):
    changes = {"profile": "faq_support", "query_rewriting": {"enabled": True}}
    assert ConfigFile(home).update(changes).query_rewriting.num_rewrites == 1
