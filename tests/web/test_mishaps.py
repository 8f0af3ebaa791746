"""What the page does when the browser or the server behaves unusually."""

from playwright.sync_api import expect

from tests.scripted import ANSWER, PROGRAM

MODULE = """name => import(new URL(name, document.querySelector("script[type=module]").src))"""


def test_a_run_is_still_followed_when_the_server_is_too_busy_to_stream_it(tab, server):
    server.script.replies = [PROGRAM, ANSWER]
    busy = {"status": 429, "json": {"detail": "Too many requests are open."}}
    tab.page.route("**/events?after=0", lambda route: route.fulfill(**busy), times=1)
    server.script.go.clear()
    with tab.page.expect_response(lambda reply: "/events" in reply.url and reply.ok):
        tab.send("How is tax added?")
    server.script.go.set()
    expect(tab(".answer")).to_contain_text("multiplies")
    tab.provoked("429")


def test_the_enter_that_confirms_a_composition_in_safari_asks_nothing(tab):
    tab("#question").fill("税")
    was_left_alone = tab("#question").evaluate(
        """box => box.dispatchEvent(
            new KeyboardEvent("keydown", { key: "Enter", keyCode: 229, cancelable: true }))"""
    )
    assert was_left_alone


def test_a_value_that_storage_has_no_room_for_is_remembered_until_the_reload(tab):
    lengths = tab.page.evaluate_handle(MODULE, "stored.js").evaluate(
        """({ forThisTab }) => ["a", "b".repeat(6e6), "cc"].map((value) => {
            forThisTab.set("trial", value);
            return forThisTab.get("trial").length;
        })"""
    )
    assert lengths == [1, 6_000_000, 2]


def test_an_unverified_citation_of_a_revision_says_both(tab):
    expect(tab("#question")).to_be_visible()
    tab.page.evaluate_handle(MODULE, "source.js").evaluate(
        """({ openSource }) => openSource(
            "shop",
            { kind: "lines", file: "a.py", start_line: 1, end_line: 1, revision: "v1" },
            document.querySelector("#question"))"""
    )
    expect(tab("#source-notes .callout")).to_contain_text(["Unverified", "As of v1"])
