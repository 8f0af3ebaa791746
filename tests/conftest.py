"""Keeps every test away from the user's own settings, keys and Docker engine."""

import os
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

# A background job ignores SIGINT, and the processes that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

FOREIGN = (
    "SLEUTH_",
    "ANTHROPIC_",
    "OPENAI_",
    "GEMINI_",
    "GOOGLE_",
    "OLLAMA_",
    "DOCKER_",
    "AWS_",
    "AZURE_",
    "CLOUD_ML_",
    "CLOUDSDK_",
)


@pytest.fixture(autouse=True)
def isolated_environment(monkeypatch, tmp_path_factory):
    for name in list(os.environ):
        if name.startswith(FOREIGN) and not name.startswith("SLEUTH_TEST_"):
            monkeypatch.delenv(name)
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("SLEUTH_HOME", str(home))
    monkeypatch.setenv("DOCKER_HOST", f"unix://{home}/absent.sock")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("NO_GCE_CHECK", "true")
    monkeypatch.setenv("SLEUTH_EMBEDDING_MODEL", "none")


@pytest.fixture
def docker_engine(monkeypatch):
    """Point Sleuth at the engine that was set up for tests."""
    from tests.services import require

    monkeypatch.setenv("DOCKER_HOST", require("SLEUTH_TEST_DOCKER_HOST", "a Docker engine"))
    monkeypatch.setenv("SLEUTH_SANDBOX_IMAGE", require("SLEUTH_TEST_IMAGE", "a Python image"))


@pytest.fixture
def postgres_url():
    """An empty schema, which is quicker to make than a database."""
    import psycopg

    from tests.services import require

    url, name = require("SLEUTH_TEST_POSTGRES_URL", "PostgreSQL"), f"test_{os.urandom(6).hex()}"
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE SCHEMA {name}")
    return f"{url}?options=-csearch_path%3D{name}"


@pytest.fixture
def repo(tmp_path):
    """A copy of the sample repository."""
    ignore = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(Path(__file__).parent / "sample", tmp_path / "repo", ignore=ignore)


@pytest.fixture
def open_host():
    """Index a folder, and give a host over it."""
    from sleuth.index.refresh import refresh
    from sleuth.index.repository import locate
    from sleuth.query.host import QueryHost
    from sleuth.settings import load_settings

    with ExitStack() as stack:

        def open_host(folder, semantic=None):
            loaded = load_settings()
            store = refresh(locate(folder, loaded.home), loaded).store
            return QueryHost(stack.enter_context(store.snapshot()), semantic)

        yield open_host


@pytest.fixture
def host(repo, open_host):
    return open_host(repo)


@pytest.fixture
def closed_url():
    """A port that is ours and refuses every connection."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{closed.getsockname()[1]}"


@pytest.fixture
def some_provider(monkeypatch, closed_url):
    """A model counts as set, and a call that escapes the script reaches no vendor."""
    monkeypatch.setenv("OPENAI_BASE_URL", closed_url)


@pytest.fixture
def use_model(monkeypatch, some_provider):
    """Make this the model of every front in this process."""
    from sleuth.runs.services import Services

    return lambda model: monkeypatch.setattr(Services, "open_model", lambda *_: model)


@pytest.fixture
def scripted(repo, use_model):
    """Give a `Sleuth` on the sample repository whose model follows a script."""
    from sleuth import Sleuth

    def scripted(script, **settings):
        use_model(script)
        return Sleuth(repo, **{"sandbox": "monty", **settings})

    return scripted


@pytest.fixture(scope="session")
def embedding_folder(pytestconfig):
    """The default embedding model, downloaded once into pytest's cache."""
    from sleuth.search.embedder import EmbeddingError, model_folder
    from sleuth.settings import Settings
    from tests.services import missing

    try:
        return model_folder(Settings().embedding_model, pytestconfig.cache.mkdir("embeddings"))
    except EmbeddingError as error:
        return missing(f"needs the embedding model: {error}")


@pytest.fixture
def run_sleuth():
    """Run the command in a process of its own. Keywords are environment variables."""

    def run_sleuth(*arguments, cwd=None, **variables):
        return subprocess.run(
            [sys.executable, "-m", "sleuth", *map(str, arguments)],
            env=os.environ | variables,
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            timeout=180,
        )

    return run_sleuth
