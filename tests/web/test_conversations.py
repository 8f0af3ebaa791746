"""In Chromium: no conversation and no question is lost, whatever happens around the page."""

import re

from playwright.sync_api import expect

from sleuth.state.conversations import Carried
from tests.http.harness import running, running_with_key


def hold(tab, server, question):
    """Ask, and leave the model thinking."""
    server.script.go.clear()
    tab.send(question)
    expect(tab(".steps summary").last).to_have_text("Thinking")


def test_two_browsers_that_start_at_once_get_a_conversation_each(open_tab, server):
    first, second = (open_tab(server.url, client="shared") for _ in range(2))
    held = []
    first.page.route("**/chat/stream?*", lambda route: held.append(route))
    with first.page.expect_request("**/chat/stream?*"):
        first.send("hello one")
    second.ask("hello two")
    first.page.unroute_all()
    expect(first(".answer")).to_contain_text("Hello!")
    expect(first("#conversations a")).to_have_text(["hello one", "hello two"])


def test_a_slow_first_question_has_a_row_to_return_to(tab, server):
    hold(tab, server, "How is tax added?")
    tab.button("New conversation").click()
    expect(tab("#conversations .dot")).to_be_visible()
    tab("#conversations a").click()
    expect(tab(".asked")).to_have_text(["How is tax added?"])
    server.script.go.set()
    expect(tab(".answer")).to_contain_text("multiplies")
    expect(tab("#conversations .dot")).to_have_count(0)


def test_a_restart_with_keys_keeps_the_conversations_and_an_unanswered_question(open_tab, tmp_path):
    question = "How is tax added? " + "Say more. " * 20 + "Please."
    with running(tmp_path) as server:
        tab = open_tab(server.url, client="")
        tab.ask("hello")
        tab.button("New conversation").click()
        hold(tab, server, question)
        address = tab.page.url
        tab.page.close()
    with running_with_key(tmp_path, "sesame") as again:
        tab = open_tab(address.replace(server.url, again.url), client="")
        tab.sign_in("sesame")
        expect(tab("#conversations a")).to_have_text([question[:100], "hello"])
        expect(tab(".asked")).to_have_text([question])
        tab.button("Edit and ask again").click()
        expect(tab("#question")).to_have_value(question)
        expect(tab.ask(question)).to_contain_text("multiplies")
        tab.page.reload()
        expect(tab(".answer")).to_have_text([re.compile("multiplies")])
        tab.page.close()


def test_many_conversations_hide_none(open_tab, server):
    def add(repo, titles):
        store = server.runtime.services.conversations(server.runtime.repositories.get(repo).label)
        for title in titles:
            store.append(store.new("busy").id, [{}], Carried(), title)

    add("billing", ["Invoices"])
    add("shop", [f"Question {n}" for n in range(201)])
    tab = open_tab(server.url, client="busy")
    tab.button("Older conversations").click()
    expect(tab("#conversations a")).to_have_count(201)
    expect(tab("#conversations a").last).to_be_focused()
    tab("#repo").select_option("billing")
    expect(tab("#conversations a")).to_have_text(["Invoices"])


def test_a_repository_that_is_picked_in_another_tab_leaves_this_one_alone(tab, server):
    tab("#question").fill("hello")
    with tab.page.context.new_page() as other:
        other.goto(server.url)
        other.locator("#repo").select_option("billing")
    with tab.page.expect_response("**/api/conversations?*"):
        tab.wake()
    tab.ask("hello")
    expect(tab("#repo")).to_have_value("shop")


def test_an_address_of_another_repository_is_not_taken_for_this_one(open_tab, server):
    tab = open_tab(f"{server.url}/#repo=payroll")
    expect(tab("#states")).to_contain_text("no repository named “payroll”")
    expect(tab("#question")).to_be_hidden()
    tab("#repo").select_option("shop")
    expect(tab("#question")).to_be_visible()


def test_a_conversation_that_is_gone_offers_a_new_one(tab, api):
    tab.ask("hello one")
    api.delete(f"/api/conversations/{tab.page.url.rpartition('=')[2]}")
    tab.send("hello two")
    expect(tab.button("Start a new conversation")).to_be_visible()
    tab.page.reload()
    tab.button("Start a new conversation").click()
    expect(tab("#question")).to_have_value("hello two")
    expect(tab.ask("hello two")).to_contain_text("Hello!")
    tab.provoked("404")


def test_deleting_a_running_conversation_offers_to_stop_it(tab, server):
    tab.ask("hello")
    hold(tab, server, "How is tax added?")
    tab("#conversations button").click()
    tab.button("Stop and delete").click()
    expect(tab("#conversations a")).to_have_count(0)
    expect(tab("#welcome")).to_be_visible()
    assert server.runtime.runner.running_here == []


def test_asking_recovers_from_an_outage(tab):
    expect(tab("#question")).to_be_visible()
    with tab.offline():
        tab.send("hello")
        expect(tab("#states")).to_contain_text("Start it again with “sleuth serve”")
        expect(tab("#composer-error")).to_contain_text("does not answer")
    expect(tab("#composer-error")).to_be_empty()
    expect(tab("#question")).to_have_value("hello")
    expect(tab.ask("hello")).to_contain_text("Hello!")


def test_settings_and_the_source_recover_from_an_outage(tab):
    tab.ask("How is tax added?")
    expect(tab(".answer button.cite")).to_be_visible()
    with tab.offline():
        tab(".answer button.cite").click()
        expect(tab("#source")).to_contain_text("does not answer")
    expect(tab(".line.cited").first).to_be_visible()
    with tab.offline():
        tab.button("Settings").click()
        expect(tab("#settings-state")).to_contain_text("does not answer")
    tab("#set-max_history_messages").fill("4")
    with tab.offline():
        tab.button("Save").click()
        expect(tab("#settings-state")).to_contain_text("does not answer")
    expect(tab("#settings-state")).to_have_text("Not saved yet")
    tab.save()
