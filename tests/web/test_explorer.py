"""The map and the explorer in Chromium."""

import itertools
import random

from playwright.sync_api import expect

from tests.http.harness import refused
from tests.scripted import rulings
from tests.web.stage import PHONE


def part(tab, title):
    return tab("#explore .part").filter(has=tab("h3").get_by_text(title, exact=True))


def test_clicks_lead_from_the_map_to_a_symbol_its_callers_and_the_source(open_tab, server, api):
    tab = open_tab(f"{server.url}/#repo=billing")
    asked = len(server.script.requests)
    first = api.get("/api/map?repo=billing").json()["components"][0]["path"]
    tab("#map .cards h4 a").first.click()
    expect(tab("#explore h2")).to_have_text(first.rpartition("/")[2])
    tab.page.goto(f"{server.url}/#repo=billing&path=shop")
    found = api.get("/api/map?repo=billing&path=shop").json()
    expect(tab("#explore .node")).to_have_count(len(found["components"]))
    expect(tab("#explore .edge")).to_have_count(sum(link["drawn"] for link in found["links"]))
    tab('#explore .node[href*="tax.py"]').click()
    expect(tab("#explore h2")).to_have_text("tax.py")
    part(tab, "Symbols").get_by_role("link", name="add_tax").click()
    expect(tab("#explore .listing .line").first).to_contain_text("def add_tax")
    expect(part(tab, "Calls").locator(".name")).to_have_text(["rate"])
    expect(part(tab, "Tests that reach it").locator(".name").first).to_contain_text("test_")
    caller = part(tab, "Callers").locator("li", has_text="Cart.total")
    expect(caller.locator(".snippet .k")).to_have_text("return")
    caller.locator(".where").click()
    expect(tab("#explore .line.cited")).to_contain_text("add_tax(")

    gutter = {"x": 20, "y": 8}
    tab('.line[data-line="15"]').click(position=gutter, modifiers=["Shift"])
    expect(tab("#explore .line.cited")).to_have_count(3)
    assert tab.page.url.endswith("&lines=15-17")
    tab.page.reload()
    expect(tab("#explore .line.cited").first).to_have_text("def total(self):")
    tab("#explore nav a").last.click()
    expect(part(tab, "Files and folders")).to_contain_text("tax.py")
    tab.page.go_back()
    tab.page.go_back()
    expect(tab("#explore h2")).to_have_text("add_tax")
    assert len(server.script.requests) == asked
    tab.button("Ask about this").click()
    expect(tab("#question")).to_have_value("What does `add_tax` in shop/tax.py do?")


def test_a_starting_question_names_a_part_of_the_repository(tab):
    starter = tab("#examples button", has_text="Where is")
    question = starter.inner_text()
    starter.click()
    expect(tab(".asked")).to_have_text([question])


def test_the_keyboard_alone_searches_and_a_namesake_is_no_caller(tab):
    keyboard = tab.page.keyboard
    expect(tab("#question")).to_be_focused()
    keyboard.press("Tab")
    keyboard.type("/CardGateway.charge")
    keyboard.press("Enter")
    expect(tab("#explore h2")).to_be_focused()
    expect(tab(".hits .name").first).to_have_text("CardGateway.charge")
    keyboard.press("Tab")
    keyboard.press("Enter")
    expect(part(tab, "Possible callers").locator(".name")).to_contain_text(["retry"])
    expect(part(tab, "Callers")).not_to_contain_text("retry")


def test_an_address_that_leads_nowhere_says_so_and_leads_on(open_tab, server):
    tab = open_tab(f"{server.url}/#repo=shop&symbol=shop/tax.py::<b>gone")
    expect(tab("#explore .callout")).to_contain_text("no 'shop/tax.py::<b>gone'")
    with tab.offline():
        tab("#explore nav a").last.click()
        expect(tab("#explore .callout")).to_contain_text("does not answer")
    expect(part(tab, "Files and folders")).to_contain_text("tax.py")
    tab.provoked("404")


def test_on_a_phone_pictures_fit_and_zoom_and_lines_wrap(open_tab, server):
    def spills(selector):
        return tab(selector).evaluate("box => box.scrollWidth > box.clientWidth")

    tab = open_tab(f"{server.url}/#repo=billing&path=shop", viewport=PHONE)
    expect(tab("#explore .node").first).to_be_visible()
    assert not spills("#explore .frame") and not tab.overflows()
    for _ in range(3):
        tab.button("Zoom in").click()
    assert spills("#explore .frame") and not tab.overflows()
    tab.button("Fit the picture").click()
    assert not spills("#explore .frame")

    tab.page.goto(f"{server.url}/#repo=shop&path=markup.py")
    expect(tab(".listing")).to_contain_text("<script>window.ran = 1</script>")
    assert not spills(".listing .scrolls")
    tab.page.get_by_role("switch", name="Wrap lines").uncheck()
    assert spills(".listing .scrolls") and not tab.overflows()
    assert tab.page.evaluate("window.ran") is None


def test_any_graph_is_laid_out_near_its_room_with_no_box_on_another(tab):
    chance, graphs = random.Random(1), []
    for size in range(2, 25):
        nodes = [{"id": n, "width": chance.randint(60, 225)} for n in range(size)]
        pairs = {(chance.randrange(size), chance.randrange(size)) for _ in range(size)}
        pairs = pairs if size % 3 else {(0, n) for n in range(size)}  # one calls all the others
        graphs.append([nodes, [{"source": a, "target": b} for a, b in sorted(pairs)]])
    laid_out = tab.page.evaluate(
        """async graphs => {
            const { layOut } = await import("./static/layers.js");
            return graphs.map((graph) => layOut(...graph, 734)).map(({ width, boxes, paths }) => [
                width,
                boxes.map((box) => [box.y, box.x - box.width / 2, box.x + box.width / 2]),
                paths.map((path) => path.d),
            ]);
        }""",
        graphs,
    )
    for (nodes, edges), (width, boxes, paths) in zip(graphs, laid_out, strict=True):
        assert width < 734 * 1.25 and len(boxes) == len(nodes)
        assert all(0 <= left < right <= width for _, left, right in boxes)
        assert all(a[0] != b[0] or a[2] < b[1] for a, b in itertools.pairwise(sorted(boxes)))
        assert len(paths) == sum(edge["source"] != edge["target"] for edge in edges)
        assert "NaN" not in "".join(paths)


def test_the_routes_refuse_what_is_not_in_the_index(api):
    for route in ("map", "explore/path"):
        for path in ("nowhere", "../billing"):
            status, field = refused(api.get(f"/api/{route}", params={"repo": "shop", "path": path}))
            assert (status, field) == (404, "path")


def test_a_model_describes_the_components_only_on_request(tab, server):
    server.script.replies = ["1. It holds `<b>things` [shop/cart.py:1]."]
    server.script.judge = lambda text: rulings(text, lambda _: "contradicted")
    tab.button("Describe them with the model").click()
    card = tab(".cards li").first
    expect(card.locator("code")).to_have_text("<b>things")
    expect(card.locator(".status")).to_have_text("Contradicted")
    expect(tab("#map [role=status]")).to_contain_text("The model did not describe")

    tab.page.reload()
    expect(card.locator(".status")).to_have_text("Contradicted")
    expect(tab("#map [role=status]")).to_contain_text("The model did not describe")
    server.script.replies = ["No list."]
    tab.button("Describe them with the model").click()
    expect(tab("#map [role=status]")).to_contain_text("The components are not described")
    expect(card.locator("code")).to_have_text("<b>things")

    def with_a_line_more(route):
        found = route.fetch().json()
        found["components"][0]["lines"] += 1
        route.fulfill(json=found)

    tab.page.route("**/api/map?*", with_a_line_more)
    tab.page.reload()
    expect(card).to_be_visible()
    expect(tab(".cards .status")).to_have_count(0)


def test_on_a_phone_the_short_list_of_the_map_has_names_in_place_of_a_picture(
    open_tab, locked_server
):
    tab = open_tab(locked_server.url, viewport=PHONE)
    tab.sign_in("sesame")
    reply = tab.ask("How is this repository organised?")
    expect(reply.locator(".names")).to_have_text("shop, web")  # with no link, there is no picture

    def with_a_link(route):
        run = route.fetch().json()
        link = {"from": "web", "to": "shop", "count": 1, "strength": "weak", "drawn": True}
        run["result"]["shortlist"]["map"]["links"] = [link]
        route.fulfill(json=run)

    tab.page.route("**/api/runs/*", with_a_link)
    tab.page.reload()
    expect(reply.locator(".names a").first).to_be_in_viewport()
    expect(reply.locator(".outline > a")).to_be_in_viewport(ratio=1)
    expect(reply.locator(".diagram")).to_be_hidden()
    assert not tab.overflows()
    tab.page.set_viewport_size({"width": 900, "height": 700})
    expect(reply.locator(".diagram .node").first).to_be_visible()
    expect(reply.locator(".names")).to_be_hidden()


def test_without_a_model_a_question_gets_a_short_list_that_fits_a_screen(open_tab, locked_server):
    tab = open_tab(locked_server.url)
    tab.sign_in("sesame")
    tab.ask("Who calls add_tax?")
    tab.page.reload()
    definition, callers = tab(".evidence .part").nth(0), tab(".evidence .part").nth(1)
    expect(definition.locator(".line .k").first).to_have_text("def")
    expect(callers.locator("h3")).to_contain_text("Callers of add_tax")
    expect(callers.locator("li", has_text="Cart.total")).to_contain_text("cart.py:17")
    expect(callers.locator(".line.cited").first).to_contain_text("add_tax(")
    expect(tab(".reply")).to_be_in_viewport(ratio=1)

    reply = tab.ask("Who calls add_taxx?")
    expect(reply.locator(".callout")).to_contain_text("named add_taxx. Similar names: add_tax")
    reply = tab.ask("cart payment tax rate charge")
    expect(reply.locator("li:has(.cite)")).to_have_count(3)
    reply.locator(".more").click()
    expect(reply.locator("li:has(.cite)").nth(3).locator("a")).to_be_focused()


def test_a_base_class_from_outside_is_named_and_leads_nowhere(open_tab, server):
    tab = open_tab(f"{server.url}/#repo=shop&symbol=outer.py::Encoder")
    expect(part(tab, "Inherits from").locator("span.name")).to_have_text("json.JSONEncoder")


def test_a_run_that_was_saved_with_no_short_list_shows_its_sources(open_tab, locked_server):
    def as_released(route):
        run = route.fetch().json()
        del run["result"]["shortlist"]
        route.fulfill(json=run)

    tab = open_tab(locked_server.url)
    tab.sign_in("sesame")
    tab.ask("add_tax")
    tab.page.route("**/api/runs/*", as_released)
    tab.page.reload()
    expect(tab(".evidence .cite").first).to_have_text("shop/tax.py:11-12")
