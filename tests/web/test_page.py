"""The page in Chromium, against the real server. Only the model's replies are scripted."""

import asyncio
import re
import threading

import pytest
from playwright.sync_api import expect

from tests.chat.scripted import rewrites
from tests.index.project import git
from tests.scripted import ANSWER, CLAIM, PROGRAM, rulings
from tests.web.stage import CHAIN, PHONE, answering, showing

ASK = "<ask><question>Which tax?</question><option>Sales</option><option>Income</option></ask>"


def test_steps_appear_live_and_fold_once_the_answer_streams(tab, server, monkeypatch):
    server.script.replies = [PROGRAM, ANSWER]
    begin, finish, stream = threading.Event(), threading.Event(), server.script.stream

    async def paused(request):
        written = ""
        async for piece in stream(request):
            yield piece
            written += str(piece)
            for gate, sign in ((begin, "<analysis>"), (finish, "multiplies by one")):
                while sign in written and not gate.is_set():
                    await asyncio.sleep(0.01)

    monkeypatch.setattr(server.script, "stream", paused)
    expect(tab("#index-state")).to_have_text("Indexed · 12 files")
    tab.send("How is tax added?")
    expect(
        tab(
            ".steps .code .s2",
        ).nth(1)
    ).to_have_text("add_tax")
    expect(tab(".steps .results").last).to_be_visible()
    expect(tab(".steps .results")).to_have_count(2)
    begin.set()
    expect(tab(".answer.draft")).to_contain_text("add_tax multiplies by")
    expect(tab(".steps .code")).to_be_hidden()

    tab.page.reload()
    expect(tab(".answer.draft")).to_contain_text("add_tax multiplies by")
    finish.set()
    expect(tab(".answer")).to_have_text("add_tax multiplies by one plus the rate 1.")
    expect(tab(".sources .cite")).to_have_text(["shop/tax.py:11-12"])
    expect(tab(".asked")).to_have_text(["How is tax added?"])
    tab(".steps summary").click()
    expect(tab(".steps .analysis")).to_contain_text("Good results")
    expect(tab(".steps .code")).to_have_count(1)


def test_stop_ends_the_run_and_gives_the_question_back(tab, server):
    server.script.go.clear()
    tab.send("How is tax added?")
    expect(tab(".steps summary")).to_have_text("Thinking")
    tab.button("Stop").click()
    expect(tab(".answer")).to_contain_text("Stopped")
    expect(tab("#question")).to_have_value("How is tax added?")
    assert server.runtime.runner.running_here == []


def test_a_stream_that_breaks_within_an_event_resumes_without_doubling(tab, server):
    def break_off(route):
        whole = route.fetch().text()
        route.fulfill(body=whole[: whole.index("event: analysis") + 30])

    server.script.replies = [PROGRAM, ANSWER]
    tab.page.route("**/events?after=0", break_off)
    tab.ask("How is tax added?")
    expect(tab(".steps :is(.code, .analysis) h3")).to_have_text(["Program 1", "Analysis"])


def test_a_provider_failure_is_told(tab):
    tab.send("outage")
    expect(tab(".answer .bad")).to_contain_text("The provider is overloaded.")


def test_conversations_are_listed_by_repository_and_a_long_one_is_not_left_unasked(tab):
    tab.ask("hello one")
    tab.button("New conversation").click()
    expect(tab("#welcome")).to_be_visible()
    tab.ask("hello two")
    tab.ask("thanks")
    tab.button("New conversation").click()
    tab.button("Cancel").click()
    expect(tab(".asked")).to_have_count(2)
    tab.button("New conversation").click()
    tab.button("Start").click()
    expect(tab("#welcome")).to_be_visible()
    expect(tab("#conversations a")).to_have_text(["hello two", "hello one"])

    tab("#conversations a").last.click()
    expect(tab(".asked")).to_have_text(["hello one"])
    expect(tab(".answer")).to_have_text("Hello! Ask me about the code.")
    tab("#conversations button").last.click()
    tab("#confirm .primary").click()
    expect(tab("#conversations a")).to_have_text(["hello two"])
    tab("#repo").select_option("billing")
    expect(tab("#conversations a")).to_have_count(0)
    tab.ask("hello three")
    assert "repo=billing" in tab.page.url


def test_asking_back_shows_buttons_that_outlast_a_reload(tab, server):
    server.script.replies = [ASK, ANSWER]
    tab.ask("How is tax added?")
    tab.page.reload()
    tab.button("Sales").click()
    expect(tab(".answer").last).to_contain_text("multiplies")
    expect(tab(".asked").last).to_have_text("Sales")
    expect(tab.button("Income")).to_be_disabled()
    assert "Sales" in server.script.requests[-1][-1]


def test_deep_mode_shows_its_parts_and_specialists(tab):
    tab.page.get_by_role("switch", name="Deep mode").check()
    tab.ask("How is tax added?")
    tab(".steps summary").click()
    expect(tab(".steps .split .badge")).to_have_text(["Search specialist", "Graph specialist"])
    expect(tab(".steps .analysis h3 .badge").first).to_contain_text("specialist")


def test_an_answer_is_marked_and_copied(tab, server):
    tab.ask("How is tax added?")
    tab.button("Copy as Markdown").click()
    expect(tab(".actions")).to_contain_text("Copied")
    copied = tab.page.evaluate("navigator.clipboard.readText()")
    assert copied.startswith(f"> How is tax added?\n\n{CLAIM}\n\n---\n\n- **Passed the check**")
    tab.button("Bad answer").click()
    expect(tab("[aria-pressed=true]")).to_have_attribute("value", "bad")
    tab.page.reload()
    expect(tab("[aria-pressed=true]")).to_have_attribute("value", "bad")
    tab.button("Bad answer").click()
    expect(tab("[aria-pressed=true]")).to_have_count(0)


def test_the_verdict_shows_each_claim_and_an_unverified_citation_differs(tab, server):
    server.script.then = answering(
        f"{CLAIM}\n\nIt never rounds [shop/tax.py:12].\n\nIt is cached [ghost.py:3]."
    )
    server.script.judge = lambda text: rulings(
        text, lambda claim: "contradicted" if "never" in claim else "supported"
    )
    tab.ask("How does add_tax work?")
    expect(tab(".verdict summary")).to_contain_text("Failed the check1 claim of 3 holds")
    expect(tab(".verdict .status")).to_have_text(["Supported", "Contradicted", "Unsupported"])
    expect(tab(".answer .flag")).to_have_text(
        ["contradicted", "unverified citation", "unsupported"]
    )
    expect(tab(".claim").nth(1)).to_have_text("It never rounds shop/tax.py:12.")
    expect(tab(".answer .cite").first).to_have_css("border-style", "solid")
    expect(tab(".answer .cite").last).to_have_css("border-style", "dashed")
    tab(".answer .cite").last.click()
    expect(tab("#source")).to_contain_text("the model was never shown")
    expect(tab("#source")).to_contain_text("No indexed file matches")
    tab.provoked("404")


def test_the_picture_dashes_candidates_and_opens_the_source(tab, server):
    cited = "shop/cart.py:15-17; shop/tax.py:11-12; shop/payments.py:12-16, 24-25"
    server.script.replies = [showing(*CHAIN), answering(f"Tax is added first [{cited}].")]
    tab.ask("How is a cart paid?")
    expect(tab(".edge.resolved")).to_have_text(["Cart.total calls add_tax"])
    expect(tab(".edge.candidate")).to_have_text(["retry may call CardGateway.charge"])
    expect(tab(".edge.candidate")).to_have_css("stroke-dasharray", "4px, 4px")
    expect(tab(".edge.resolved")).to_have_css("stroke-dasharray", "none")
    tab.button("Cart.total").click()
    expect(tab(".line.cited").first).to_have_text("def total(self):")


def test_a_citation_opens_far_lines_a_receipt_and_says_what_has_changed(tab, server):
    program = '<code>show(rag.read("long.py", 1500, 1501))\nshow(rag.read("edited.py"))</code>'
    answer = "It is set [long.py:1500-1501], returns one [edited.py:1-2], and was searched [q1]."
    server.script.replies = [program, answering(answer)]
    tab.ask("What is set?")
    tab(".answer .cite").nth(0).click()
    expect(tab(".line.cited")).to_have_text(["VALUE_1500 = 1500", "VALUE_1501 = 1501"])
    expect(tab(".line.cited").first).to_be_in_viewport()
    expect(tab("#source-notes")).to_be_empty()
    tab.button("Earlier lines").click()
    expect(tab(".line").first).to_have_text("VALUE_1 = 1")

    (server.folders[0] / "edited.py").write_text("def edited():\n    return 2\n")
    tab.page.reload()
    expect(tab(".answer .cite.stale")).to_have_text(["2"])
    expect(tab(".stale-word").nth(1)).to_be_visible()
    expect(tab(".stale-word").first).to_be_hidden()
    tab(".answer .cite").nth(1).click()
    expect(tab("#source-notes")).to_contain_text(re.compile("have changed.*return 1", re.S))
    tab(".answer .cite").nth(2).click()
    expect(tab(".receipt")).to_contain_text("[q1]")


def test_an_attached_file_is_cited_and_opens(tab, server):
    program = '<code>show(rag.read("attachment:trace.txt"))</code>'
    server.script.replies = [program, answering("It fails on a key [attachment:trace.txt:1].")]
    log = {"name": "trace.txt", "mimeType": "text/plain", "buffer": "KeyError: é".encode("utf-16")}
    tab("#attach-files").set_input_files([log])
    expect(tab("#attachments li")).to_have_text(["trace.txt"])
    tab.ask("Why does it fail?")
    expect(tab("#attachments li")).to_have_count(0)
    tab(".answer button.cite").click()
    expect(tab("#source-body")).to_contain_text("KeyError: é")


def test_markup_in_a_question_a_file_and_an_answer_stays_text(tab, server, closed_url):
    script = "<script>window.ran = 1</script>"
    answer = (
        f"It returns {script} [markup.py:1-3], [a](javascript:window.ran=1), "
        f'![chart]({closed_url}/a.png) <img src="{closed_url}/b.png"> [docs]({closed_url}/docs).'
    )
    server.script.replies = [showing("banner"), answering(answer)]
    tab.ask(f"What does banner do? {script}")
    tab(".steps summary").click()
    tab(".answer button.cite").click()
    for place in (".asked", ".answer", ".steps", ".verdict", "#conversations", "#source"):
        expect(tab(place)).to_contain_text(script)
    expect(tab("#source")).to_contain_text('href="javascript:')
    expect(tab("body :is(script, img, [href^=javascript])")).to_have_count(0)
    expect(tab(".answer a")).to_have_attribute("href", f"{closed_url}/docs")
    assert tab.page.evaluate("window.ran") is None


def test_badges_and_the_debug_panel(tab, server):
    expect(tab.ask("hello").locator("footer .badge")).to_have_text(["Greeting", "No search"])
    expect(tab(".debug")).to_have_count(0)
    server.script.roles["rewriter"] = rewrites("how add_tax works")
    tab.page.get_by_role("switch", name="Debug").check()
    badges = ["Question", "Searched the code", "Searched as “how add_tax works”"]
    expect(tab.ask("and the tax?").locator("footer .badge")).to_have_text(badges)
    tab.page.reload()
    tab(".debug summary").click()
    expect(tab(".debug tbody th").first).to_have_text("Reading the message")
    tokens = tab(".debug tr td:nth-child(3)").all_inner_texts()
    *stages, total = (int(count.replace(",", "")) for count in tokens)
    assert sum(stages) == total > 0
    expect(tab(".debug tfoot")).to_contain_text(re.compile(r"\d s.*\$0"))


def test_the_language_and_theme_follow_the_browser_until_switched(open_tab, server):
    tab = open_tab(server.url, locale="fr-FR", color_scheme="dark")
    server.script.then = answering(f"{CLAIM}\n\nIt is fast and it is never wrong.")
    tab.ask("Que fait add_tax ?")
    expect(tab(".answer .flag")).to_have_text("non étayé")
    expect(tab(".verdict")).to_contain_text("Elle ne cite aucune source.")
    expect(tab("body")).to_have_css("background-color", "rgb(21, 24, 28)")
    tab("#language").select_option("en")
    tab("#theme").select_option("light")
    expect(tab(".verdict")).to_contain_text("It cites no source.")
    tab.page.reload()
    expect(tab("html")).to_have_attribute("lang", "en")
    expect(tab("#send")).to_have_text("Ask")
    expect(tab("body")).to_have_css("background-color", "rgb(255, 255, 255)")


def test_the_keyboard_alone_asks_and_checks(tab):
    keyboard, citation = tab.page.keyboard, tab(".answer button.cite")
    expect(tab("#question")).to_be_focused()
    keyboard.type("How is tax")
    keyboard.press("Shift+Enter")
    keyboard.type("added?")
    keyboard.press("Enter")
    expect(citation).to_be_visible()
    assert tab(".asked").inner_text() == "How is tax\nadded?"
    for _ in range(6):  # two marks, copying, the verdict, the source, the citation
        keyboard.press("Shift+Tab")
    expect(citation).to_be_focused()
    keyboard.press("Enter")
    expect(tab(".line.cited .k")).to_have_text(["def", "return"])
    expect(tab("#source-body")).to_be_focused()
    keyboard.press("Escape")
    expect(tab("#source")).to_be_hidden()
    expect(citation).to_be_focused()


def test_a_narrow_window_never_scrolls_sideways(open_tab, server):
    tab = open_tab(server.url, viewport=PHONE)
    server.script.then = answering(f"{CLAIM}\n\n```python\n{'wide = 1; ' * 40}\n```")
    tab.ask("How is tax added? " + "x" * 200)
    tab(".answer button.cite").click()
    assert tab("#source").bounding_box()["width"] == 360
    tab("#close-source").click()
    assert not tab.overflows()
    expect(tab("#sidebar")).to_be_hidden()
    tab.button("Open the menu").click()
    tab.button("Settings").click()
    expect(tab("#sidebar")).to_be_hidden()
    expect(tab("#set-profile")).to_be_focused()
    assert not tab.overflows()


def test_a_question_that_is_too_long_is_kept(tab):
    tab.send("x" * 5_001)
    expect(tab("#composer-error")).to_contain_text("at most 5,000 characters")
    expect(tab("#question")).to_have_value("x" * 5_001)


def test_indexing_is_shown_until_it_ends(open_tab, server, monkeypatch):
    hosted = server.runtime.repositories.get("shop")
    state = hosted.state
    parsing = {"status": "indexing", "stage": "parsing", "done": 3, "total": 11}
    held = state.model_copy(update={"index": state.index.model_copy(update=parsing)})
    with monkeypatch.context() as patch:  # the sample is indexed too quickly to be seen
        patch.setattr(type(hosted), "state", held)
        tab = open_tab(server.url)
        expect(tab("#index-state")).to_have_text("Indexing · parsing · 3 of 11")
        expect(tab("#states")).to_contain_text("You can ask now")
    expect(tab("#states")).to_have_text("")


@pytest.mark.parametrize("browser_is", [{}, {"viewport": PHONE, "locale": "fr-FR"}])
def test_a_double_click_on_ask_gives_one_answer(open_tab, server, browser_is):
    tab = open_tab(server.url, **browser_is)
    server.script.go.clear()
    tab("#question").fill("How is tax added?")
    box = tab("#send").bounding_box()
    place = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    tab.page.mouse.click(*place)
    expect(tab("#stop")).to_be_visible()
    assert tab("#send").bounding_box() == box
    tab.page.mouse.click(*place)
    assert not any("/cancel" in url for url in tab.requests)
    server.script.go.set()
    expect(tab(".answer")).to_have_text(["add_tax multiplies by one plus the rate 1."])


def test_the_status_stays_in_view_and_results_have_room(tab, server):
    def then_wait(_):
        server.script.go.clear()
        return '<code>show(rag.read("long.py", 1, 90))</code>'

    server.script.replies = [PROGRAM, PROGRAM.replace("rate", "retry"), then_wait]
    tab.send("How is tax added?")
    results = tab(".steps .results pre").nth(3)
    expect(results).to_be_in_viewport()
    expect(tab(".steps > summary")).to_be_in_viewport()
    assert results.bounding_box()["height"] > 300
    tab.button("Show all").last.click()
    assert results.evaluate("box => box.scrollHeight === box.clientHeight")
    tab.button("Stop").click()
    expect(tab(".answer")).to_contain_text("Stopped")


def test_a_question_asked_back_is_formatted_and_can_be_skipped(tab, server):
    server.script.replies = [ASK.replace("tax", "`add_tax`").replace("Sales", "**Sales**")]
    tab.ask("How is tax added?")
    expect(tab(".answer code")).to_have_text("add_tax")
    expect(tab(".options strong")).to_have_text("Sales")
    tab.button("Skip").click()
    expect(tab.button("Income")).to_be_disabled()
    tab.page.reload()
    expect(tab.button("Income")).to_be_disabled()
    expect(tab.ask("hello")).to_contain_text("Hello!")


def test_an_unchecked_answer_says_so_also_when_it_is_copied(tab, server):
    server.script.replies = [PROGRAM, (ANSWER.removesuffix("</answer>"), "length")]
    server.script.judge = lambda _: "I would rather not."
    tab.ask("How is *tax* added?")
    expect(tab(".verdict summary")).to_have_text("Not checked1 claim was not checked")
    tab.page.reload()
    tab.button("Copy as Markdown").click()
    expect(tab(".actions")).to_contain_text("Copied")
    copied = tab.page.evaluate("navigator.clipboard.readText()")
    assert copied.startswith(f"> How is *tax* added?\n\n{CLAIM}")
    for warning in ("**Not checked**", "reply was unreadable", "may be incomplete"):
        assert warning in copied
    head = git(server.folders[0], "rev-parse", "HEAD").decode()
    assert f"`shop`, working tree at commit `{head[:12]}`" in copied


def test_on_a_phone_the_menu_gets_out_of_the_way_and_back_closes_the_source(open_tab, server):
    tab = open_tab(server.url, viewport=PHONE)
    tab.ask("How is tax added?")
    for close in (tab("#conversations a").click, lambda: tab.page.mouse.click(350, 300)):
        tab.button("Open the menu").click()
        close()
        expect(tab("#sidebar")).to_be_hidden()
    entry = tab.page.evaluate("navigation.currentEntry.key")
    for close in (tab.page.go_back, tab("#close-source").click):
        tab(".answer button.cite").click()
        expect(tab(".line.cited").first).to_be_visible()
        close()
        expect(tab("#source")).to_be_hidden()
        expect(tab(".answer button.cite")).to_be_focused()
        assert tab.page.evaluate("navigation.currentEntry.key") == entry
