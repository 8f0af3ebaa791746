"""The settings form in Chromium."""

import re

from playwright.sync_api import expect


def config(server):
    with server.client() as client:
        return client.get("/api/agents/config").json()


def test_every_setting_is_saved_marked_and_reset(tab, server, some_provider):
    before = config(server)
    tab.button("Settings").click()
    expect(tab("#set-max_history_messages")).to_have_value("10")
    expect(tab("[value=question]")).to_be_disabled()
    expect(tab(".modified:visible")).to_have_count(0)
    typed = {"max_history_messages": 4, "analyzer_timeout": 7.5, "analyzer_model": "openai:small"}
    typed |= {name: "Be brief." for name in before if name.startswith("prompt_")}
    for name, value in {**typed, "query_rewriting.num_rewrites": 3}.items():
        tab(f'[name="{name}"]').fill(str(value))
    for switch in tab("#settings [role=switch]").all():
        switch.click()
    tab("[value=greeting]").uncheck()
    tab("#set-memory_strategy").select_option("summary")
    tab("#set-response_language").fill("French")
    tab.button("Save").click()
    expect(tab("#settings-state")).to_have_text("Saved")
    after = config(server)
    assert after.items() >= typed.items()
    assert [name for name in before if before[name] == after[name]] == ["profile"]
    expect(tab(".modified:visible")).to_have_count(len(after["modified"]))

    tab.field("prompt_greeting").get_by_text("Restore default").click()
    expect(tab.field("prompt_greeting").locator(".modified")).to_be_hidden()
    expect(tab("#set-prompt_greeting")).to_have_value(re.compile("^You are Sleuth"))
    tab.button("Reset to profile").click()
    tab.button("Reset").click()
    expect(tab(".modified:visible")).to_have_count(0)
    assert config(server) == before | {"response_language": "French"}


def test_a_profile_moves_only_what_was_not_modified(tab, server):
    tab.button("Settings").click()
    expect(tab("#set-analyzer_timeout")).to_have_value("15")
    tab("#set-analyzer_timeout").fill("20")
    tab("#set-profile").select_option("faq_support")
    expect(tab("#set-max_history_messages")).to_have_value("15")
    tab.button("Save").click()
    expect(tab("#settings-state")).to_have_text("Saved")
    saved = config(server)
    assert (saved["profile"], saved["modified"]) == ("faq_support", ["analyzer_timeout"])


def test_a_refused_value_stays_with_its_reason_in_french(open_tab, server):
    tab = open_tab(server.url, locale="fr-CA")
    expect(tab("#open-settings")).to_have_text("Réglages")
    tab.open_settings()
    for name, typed, reason in (
        ("max_history_messages", "99", "doit être inférieure ou égale à 50"),
        ("max_history_messages", "", "doit être un nombre entier"),
        ("analyzer_model", "nope:x", "n’est pas un fournisseur de modèles"),
        ("prompt_greeting", "{{ qery }}", "est inconnue. Vouliez-vous dire"),
    ):
        control = tab(f"#set-{name}")
        good = control.input_value()
        control.fill(typed)
        tab.button("Enregistrer").click()
        expect(tab.field(name).locator(".error")).to_contain_text(reason)
        expect(control).to_have_value(typed)
        expect(control).to_be_focused()
        control.fill(good)
    assert config(server)["modified"] == []
    tab.provoked("422")


def test_what_the_form_shows_is_saved_with_another_profile(tab, server):
    tab.open_settings()
    tab("#set-profile").select_option("faq_support")
    tab('[name="query_rewriting.enabled"]').check()
    tab("#set-max_history_messages").fill("10")
    tab.save()
    saved = config(server)
    assert (saved["profile"], saved["max_history_messages"]) == ("faq_support", 10)
    assert saved["query_rewriting"] == {"enabled": True, "num_rewrites": 1}


def test_rewriting_is_never_shown_as_on_with_a_count_of_0(tab, api):
    api.put("/api/agents/config", json={"query_rewriting": {"num_rewrites": 0}})
    tab.open_settings()
    switch, count = (tab(f'[name="query_rewriting.{n}"]') for n in ("enabled", "num_rewrites"))
    expect(switch).not_to_be_checked()
    switch.check()
    expect(count).to_have_value("1")
    count.fill("0")
    expect(switch).not_to_be_checked()


def test_two_browsers_each_keep_the_field_that_they_saved(tab, open_tab, server):
    other = open_tab(server.url)
    tab.open_settings()
    other.open_settings()
    tab("#set-max_history_messages").fill("4")
    other("#set-analyzer_timeout").fill("20")
    tab.save()
    other.save()
    assert config(server)["modified"] == ["max_history_messages", "analyzer_timeout"]
    expect(other("#set-max_history_messages")).to_have_value("4")


def test_a_reset_asks_first_and_names_what_goes(tab, server, api):
    api.put("/api/agents/config", json={"prompt_greeting": "Be brief."})
    tab.open_settings()
    tab.button("Reset to profile").click()
    expect(tab("#confirm li")).to_have_text(["Greeting"])
    tab.button("Cancel").click()
    assert config(server)["prompt_greeting"] == "Be brief."


def test_edits_outlast_a_reload(tab, server):
    tab("#question").fill("Half a question")
    tab.open_settings()
    tab("#set-prompt_greeting").fill("Be brief.")
    tab.page.reload()
    expect(tab("#set-prompt_greeting")).to_have_value("Be brief.")
    expect(tab("#settings-state")).to_have_text("Not saved yet")
    expect(tab("#question")).to_have_value("Half a question")
    tab.button("Discard changes").click()
    tab.button("Discard").click()
    expect(tab("#set-prompt_greeting")).to_have_value(re.compile("^You are Sleuth"))
    tab.page.reload()
    assert tab.dialogs == ["beforeunload"]


def test_arrowing_through_the_profiles_loses_no_value(tab, server, api):
    api.put("/api/agents/config", json={"max_history_messages": 15})  # as one profile has it
    tab.open_settings()
    for key in ["ArrowDown"] * 4 + ["ArrowUp"] * 4:
        tab.page.keyboard.press(key)
    expect(tab("#set-max_history_messages")).to_have_value("15")
    tab.save()
    assert config(server)["modified"] == ["max_history_messages"]


def test_every_wrong_field_is_marked_at_once(tab):
    tab.open_settings()
    tab("#set-prompt_analyzer").fill("{{ qery }}")
    tab("#set-prompt_greeting").fill("{% if")
    for marked, history in ((2, "10"), (3, "99")):
        tab("#set-max_history_messages").fill(history)
        tab.button("Save").click()
        expect(tab(".field .error:visible")).to_have_count(marked)
    tab.provoked("422")


def test_the_greeting_prompt_does_what_its_help_says(tab, server, api):
    api.put("/api/agents/config", json={"prompt_greeting": "You are Sleuth, and Welsh."})
    for message, uses_it in (("hello", True), ("thanks", False)):
        tab.ask(message)
        assert ("Welsh" in server.script.asked["small_talk"][-1][0]) == uses_it
    tab.open_settings()
    expect(tab("#help-prompt_greeting")).to_have_text(
        "Replies to greetings. Small talk has a prompt of its own, which cannot be edited."
    )
