"""Keys, tenants and their limits in Chromium."""

from playwright.sync_api import expect


def test_a_key_is_asked_for_and_without_a_model_there_is_evidence(open_tab, locked_server):
    with locked_server.client() as client:
        assert client.get("/api/render/source?file=shop/tax.py").status_code == 401
    tab = open_tab(locked_server.url)
    tab.sign_in("wrong")
    expect(tab("#key-error")).to_contain_text("refused")
    expect(tab("#key input")).to_have_value("")
    tab.provoked("401")
    tab.sign_in("sesame")
    expect(tab("#states")).to_contain_text("Set ANTHROPIC_API_KEY")
    expect(tab.ask("add_tax")).to_contain_text("This is not an answer")
    tab.page.reload()
    tab(".evidence .cite").first.click()
    expect(tab("#source .line.cited").first).to_contain_text("def add_tax")


def test_the_tenant_is_named_and_can_sign_out(open_tab, locked_server, add_tenant):
    tab = open_tab(locked_server.url)
    tab.sign_in(add_tenant("initech", name="Initech <b>Ltd", repositories=[]))
    expect(tab("#account")).to_contain_text("Initech <b>Ltd")
    expect(tab("#states")).to_contain_text("sleuth serve --repo FOLDER")
    expect(tab("#question")).to_be_hidden()
    tab.button("Sign out").click()
    expect(tab("#key input")).to_be_focused()
    expect(tab("body")).not_to_contain_text("Initech")
    assert tab.page.evaluate("Object.values(sessionStorage).join('')") == ""


def test_a_tab_holds_only_what_belongs_to_its_present_tenant(
    open_tab, locked_server, tenants, add_tenant
):
    def rotate():
        key = tenants.rotate("acme")
        tab.wake()
        expect(tab("#key input")).to_be_focused()
        expect(tab("#key input")).to_have_value("")
        return key

    tab = open_tab(locked_server.url)
    tab.sign_in(add_tenant("acme"))
    tab.ask("What does add_tax do at Acme?")
    tab("#question").fill("A draft of Acme's")
    tab("#attach-files").set_input_files({"name": "Acme.log", "mimeType": "", "buffer": b"x"})
    tab.open_settings()
    tab("#set-prompt_greeting").fill("Welcome to Acme.")
    tab.sign_in(rotate())
    expect(tab("#set-prompt_greeting")).to_have_value("Welcome to Acme.")

    rotate()
    tab.sign_in(key := add_tenant("globex"))
    expect(tab("#question")).to_have_value("")
    expect(tab("#welcome")).to_be_visible()
    tab.open_settings()
    tab.save()
    everything = """document.body.textContent + JSON.stringify(sessionStorage)
        + [...document.querySelectorAll("textarea")].map((box) => box.value)"""
    assert "acme" not in tab.page.evaluate(everything).lower()
    with locked_server.client(Authorization=f"Bearer {key}") as client:
        assert client.get("/api/agents/config").json()["modified"] == []
    tab.provoked("401")


def test_a_limit_is_named_in_each_language(open_tab, locked_server, add_tenant):
    tab = open_tab(locked_server.url)
    tab.sign_in(add_tenant("thrifty", requests_per_minute=1))
    tab.ask("add_tax")
    tab.send("rate")
    expect(tab("#composer-error")).to_have_text(
        "The limit of 1 requests a minute is reached. Try again within a minute."
    )
    tab("#language").select_option("fr")
    expect(tab("#composer-error")).to_have_text(
        "La limite de requêtes par minute (1) est atteinte. Réessayez dans une minute."
    )
    expect(tab("#question")).to_have_value("rate")
    tab.provoked("429")
