"""The page in Chromium, against the real server. Only the model's replies are scripted."""

import asyncio
import re
import threading

from playwright.sync_api import expect

from sleuth.server.http.access import Access
from sleuth.sources import Registered
from sleuth.state.tenants import Tenants, Terms
from tests.chat.scripted import rewrites
from tests.http.harness import running, until
from tests.scripted import ANSWER, CLAIM, PROGRAM, rulings
from tests.web.stage import CHAIN, answering, showing

ASK = "<ask><question>Which tax?</question><option>Sales</option><option>Income</option></ask>"


def field(tab, name):
    return tab(f'[data-field="{name}"]')


def config(server):
    with server.client() as client:
        return client.get("/api/agents/config").json()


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
    expect(tab("#index-state")).to_have_text("Indexed · 11 files")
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


def test_an_answer_is_marked_and_copied(open_tab, server):
    tab = open_tab(server.url, permissions=["clipboard-read", "clipboard-write"])
    tab.ask("How is tax added?")
    tab.button("Copy as Markdown").click()
    expect(tab(".actions")).to_contain_text("Copied")
    assert tab.page.evaluate("navigator.clipboard.readText()") == CLAIM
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

    field(tab, "prompt_greeting").get_by_text("Restore default").click()
    expect(field(tab, "prompt_greeting").locator(".modified")).to_be_hidden()
    expect(tab("#set-prompt_greeting")).to_have_value(re.compile("^You are Sleuth"))
    tab.button("Reset to profile").click()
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
    tab.button("Réglages").click()
    for name, typed, reason in (
        ("max_history_messages", "99", "doit être inférieure ou égale à 50"),
        ("max_history_messages", "", "doit être un nombre entier"),
        ("analyzer_model", "nope:x", "n’est pas un fournisseur de modèles"),
        ("prompt_greeting", "{{ qery }}", "est inconnue. Vouliez-vous dire"),
    ):
        control = tab(f"#set-{name}")
        expect(tab("#settings")).not_to_have_attribute("inert", "")
        good = control.input_value()
        control.fill(typed)
        tab.button("Enregistrer").click()
        expect(field(tab, name).locator(".error")).to_contain_text(reason)
        expect(control).to_have_value(typed)
        expect(control).to_be_focused()
        control.fill(good)
    assert config(server)["modified"] == []
    tab.provoked("422")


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
    tab = open_tab(server.url, viewport={"width": 360, "height": 700})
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


def test_a_lost_connection_is_told_and_mends_itself(tab):
    expect(tab("#question")).to_be_visible()
    tab.page.context.set_offline(True)
    tab.send("hello")
    expect(tab("#states")).to_contain_text("Start it again with “sleuth serve”")
    expect(tab("#question")).to_have_value("hello")
    tab.page.context.set_offline(False)
    expect(tab("#states")).to_have_text("")
    expect(tab.ask("hello")).to_contain_text("Hello!")
    tab.provoked("ERR_INTERNET_DISCONNECTED")


def test_a_key_is_asked_for_and_without_a_model_there_is_evidence(open_tab, tmp_path, monkeypatch):
    monkeypatch.setenv("SLEUTH_API_KEYS", "sesame")
    with running(tmp_path, access=Access.for_address("127.0.0.1"), model=None) as server:
        with server.client() as client:
            assert client.get("/api/render/source?file=shop/tax.py").status_code == 401
        tab = open_tab(server.url)
        tab("#key input").fill("wrong")
        tab.button("Continue").click()
        expect(tab("#key-error")).to_contain_text("refused")
        tab.provoked("401")
        tab("#key input").fill("sesame")
        tab.button("Continue").click()
        expect(tab("#states")).to_contain_text("Set ANTHROPIC_API_KEY")
        expect(tab.ask("add_tax")).to_contain_text("This is not an answer")
        tab.page.reload()
        tab(".evidence .cite").first.click()
        expect(tab(".line.cited").first).to_contain_text("def add_tax")
        tab.page.close()


def test_a_tab_shows_only_what_its_present_key_may_read(open_tab, tmp_path):
    with running(tmp_path) as server:
        tenants = Tenants(server.runtime.services.database())
        terms = Terms(repositories=[Registered("shop", str(server.folders[0]), "shop")])
        keys = [tenants.add(name, terms)[1] for name in ("acme", "globex")]
        until(lambda: server.client().get("/api/health").json()["key_required"])
        tab = open_tab(server.url)
        tab("#key input").fill(keys[0])
        tab.button("Continue").click()
        tab.ask("What does add_tax do at Acme?")
        tenants.rotate("acme")
        tab.page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
        tab("#key input").fill(keys[1])
        tab.button("Continue").click()
        expect(tab("#messages")).to_contain_text("There is no conversation")
        expect(tab("body")).not_to_contain_text("Acme")
        tab.provoked("401")
        tab.provoked("404")
        tab.page.close()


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


def test_a_server_with_no_repository_says_how_to_add_one(open_tab, tmp_path):
    with running(tmp_path, ()) as server:
        tab = open_tab(server.url)
        expect(tab("#states")).to_contain_text("sleuth serve --repo FOLDER")
        expect(tab("#question")).to_be_hidden()
        tab.page.close()
