"""A tab that records what went wrong in it, and the files and replies that the tests share."""

from contextlib import contextmanager

from playwright.sync_api import expect

from tests.scripted import COMPLETE

FILES = {
    "markup.py": (
        "def banner():\n"
        '    return "<script>window.ran = 1</script><img src=x onerror=window.ran=1>"\n'
        '    # <a href="javascript:window.ran=1">link</a>\n'
    ),
    "long.py": "".join(f"VALUE_{n} = {n}\n" for n in range(1, 2_301)),
    "outer.py": "import json\n\n\nclass Encoder(json.JSONEncoder):\n    pass\n",
    "edited.py": "def edited():\n    return 1\n",
}
FORGET = """client => {
    localStorage.clear();
    sessionStorage.clear();
    if (client) localStorage.setItem("sleuth.client", client);
}"""
PHONE = {"width": 360, "height": 700}
CHAIN = ("checkout", "Cart.total", "add_tax", "rate", "retry", "CardGateway.charge")


def showing(*names):
    return "<code>" + "\n".join(f'show(rag.scope().named("{name}"))' for name in names) + "</code>"


def answering(text):
    return f"{COMPLETE}<answer>{text}</answer>"


class Tab:
    def __init__(self, page, address, client):
        self.page, self.url = page, address.partition("/#")[0]
        self.errors, self.requests, self.dialogs = [], [], []
        self._blank = f"{self.url}/static/icon.svg"  # of the same origin, and with no script
        if page.url != self._blank:
            page.goto(self._blank)
        page.evaluate(FORGET, client)
        self._listeners = {
            "console": self._note,
            "pageerror": lambda error: self.errors.append(str(error)),
            "request": lambda request: self.requests.append(request.url),
            "dialog": lambda dialog: (self.dialogs.append(dialog.type), dialog.accept()),
        }
        for event, listener in self._listeners.items():
            page.on(event, listener)
        page.goto(address)

    def _note(self, said):
        """Only the blank page asks for a favicon."""
        if said.type == "error" and not said.location["url"].endswith("/favicon.ico"):
            self.errors.append(said.text)

    def leave(self):
        """So that another test can have the page."""
        self.page.unroute_all()
        self.page.context.set_offline(False)
        self.page.goto(self._blank)
        for event, listener in self._listeners.items():
            self.page.remove_listener(event, listener)

    def __call__(self, selector, **filters):
        return self.page.locator(selector, **filters)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def send(self, question):
        self("#question").fill(question)
        self("#question").press("Enter")

    def ask(self, question):
        """Gives the reply once it is whole."""
        reply = self(".reply").nth(self(".reply").count())
        self.send(question)
        expect(reply.locator("footer .badge").first).to_be_visible()
        expect(self("#stop")).to_be_hidden()
        return reply

    def sign_in(self, key):
        self("#key input").fill(key)
        self("#key input").press("Enter")

    def wake(self):
        """As when the user comes back to the tab, which makes it look at the server at once."""
        self.page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")

    @contextmanager
    def offline(self):
        self.page.context.set_offline(True)
        yield
        self.page.context.set_offline(False)
        self.wake()
        expect(self("#states .bad")).to_have_count(0)
        self.provoked("ERR_INTERNET_DISCONNECTED")

    def open_settings(self):
        self("#open-settings").click()
        expect(self("#set-profile")).to_be_focused()

    def save(self):
        self("#save").click()
        expect(self("#settings-state")).to_have_text("Saved")

    def field(self, name):
        return self(f'[data-field="{name}"]')

    def provoked(self, cause):
        """Chromium itself logs each request that fails, also one that a test meant to."""
        logged = [e for e in self.errors if e.startswith("Failed to load resource") and cause in e]
        assert logged
        self.errors[:] = [error for error in self.errors if error not in logged]

    def foreign_requests(self):
        return [url for url in self.requests if not url.startswith(f"{self.url}/")]

    def overflows(self):
        return self.page.evaluate(
            """[...document.querySelectorAll("html, #scroller, #settings, #explore")]
               .some((each) => each.scrollWidth > each.clientWidth)"""
        )
