"""A server that cannot be used is one clear line, and the password is in none."""

import logging
import re
import socket
import threading
import traceback
from urllib.parse import quote

import pytest

from sleuth import Sleuth, SleuthError
from sleuth.llm.secrets import redact
from sleuth.settings import default_home, load_settings
from tests.store.servers import Relay, listening, server_settings

PASSWORD = "s3cret/p@ss:#word"


def failure(repo, url, password=PASSWORD):
    with pytest.raises(SleuthError) as raised:
        Sleuth(repo, store_url=url, store_password=password).index()
    assert password not in "".join(traceback.format_exception(raised.value))
    assert "\n" not in str(raised.value)
    assert not (default_home() / "indexes").exists(), "it must fail before the slow work"
    return str(raised.value)


@pytest.mark.parametrize("scheme", ["bolt", "neo4j", "bolt+s"])
def test_a_server_that_is_down_is_named(repo, scheme):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"{scheme}://127.0.0.1:{closed.getsockname()[1]}"
        assert failure(repo, url).startswith(f"Cannot reach Neo4j at {url}.")


@pytest.mark.parametrize("greeting", [b"", b"\0\0\4\5"], ids=["at once", "after the handshake"])
def test_a_silent_server_is_given_up_before_five_seconds(repo, greeting):
    clients, ended = [], threading.Event()

    def stay_silent(client):
        client.sendall(greeting)
        client.settimeout(5)
        clients.append("was kept waiting")
        try:
            while client.recv(1000):
                pass
            clients[-1] = "left"
        finally:
            ended.set()

    with listening(stay_silent) as url:
        assert failure(repo, url).startswith("Cannot reach")
        ended.wait(10)
    assert clients == ["left"]


def test_the_browsers_port_is_not_the_bolt_port(repo):
    def answer(client):
        client.recv(1000)
        client.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")

    with listening(answer) as url:
        assert "the Bolt port" in failure(repo, url)


def test_a_wrong_password_is_refused_and_never_logged(repo, caplog):
    caplog.set_level(logging.DEBUG)
    assert "refused the password of 'neo4j'" in failure(repo, server_settings()["store_url"])
    assert "LOGON" in caplog.text
    assert PASSWORD not in caplog.text


def test_a_server_too_old_is_named(repo):
    def age(data):
        return re.sub(
            rb"Neo4j/[\d.]+", lambda found: b"Neo4j/5.9.".ljust(len(found[0]), b"0"), data
        )

    with listening(Relay(age)) as url:
        message = failure(repo, url, server_settings()["store_password"])
    assert re.search(r"is Neo4j/5\.9\.0+\. Sleuth needs Neo4j 5\.26 or later", message)


def test_a_server_that_shares_no_protocol_is_too_old(repo):
    def refuse(client):
        client.recv(1000)
        client.sendall(b"\0\0\0\0")
        client.recv(1000)

    with listening(refuse) as url:
        assert "is too old" in failure(repo, url)


@pytest.mark.parametrize("spelling", [PASSWORD, quote(PASSWORD, safe="")])
def test_credentials_leave_the_url_and_show_nowhere(spelling):
    (default_home() / "settings.json").write_text(f'{{"store_url": "bolt://ann:{spelling}@db:1"}}')
    settings = load_settings()
    assert (settings.store_url, settings.store_user) == ("bolt://db:1", "ann")
    assert settings.store_password.get_secret_value() == PASSWORD
    assert "s3cret" not in f"{settings!r} {settings.model_dump_json()} {redact(spelling)}"


@pytest.mark.parametrize(
    "url", ["http://a:s3cret@db", "a:s3cret@db", "bolt://a:s3cret", "bolt://db:99999", "bolt://"]
)
def test_a_wrong_url_is_refused_and_not_repeated(monkeypatch, url):
    monkeypatch.setenv("SLEUTH_STORE_URL", url)
    with pytest.raises(SleuthError, match=r"SLEUTH_STORE_URL.*like bolt://host:7687") as raised:
        load_settings()
    assert "s3cret" not in str(raised.value)


def test_without_a_store_the_driver_is_not_imported(repo, run_sleuth):
    done = run_sleuth("search", "tax", "--repo", repo, PYTHONPROFILEIMPORTTIME="1")
    assert "sleuth.workspace.workspace" in done.stderr
    assert "neo4j" not in done.stderr
