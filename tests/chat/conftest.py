import pytest

from sleuth.chat.config import ConfigFile
from sleuth.runs.services import Services
from sleuth.settings import default_home, load_settings
from sleuth.workspace.workspace import Workspace
from tests.chat.talking import Chat


@pytest.fixture
def home():
    return default_home()


@pytest.fixture
async def open_chat(repo, home, monkeypatch, closed_url):
    """A `Chat` on the sample repository, as after a restart. Keywords go under `agents`."""
    opened = []

    def open_chat(script, settings=(), folder=repo, opener=None, config=None, **agents):
        if script:
            monkeypatch.setenv("OPENAI_BASE_URL", closed_url)
        loaded = load_settings(sandbox="monty", **dict(settings))
        if agents:
            ConfigFile(home).update(agents)
        opened.append(Services(loaded, config=config))
        opened[-1].open_model = opener or (lambda *_: script)
        return Chat(Workspace(folder, loaded), opened[-1])

    yield open_chat
    for services in opened:
        await services.aclose()
