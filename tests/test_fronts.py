"""What a question may read or bring along reaches the loop from every front."""

import subprocess
from asyncio import to_thread

import pytest
from mcp import Client
from typer.testing import CliRunner

from sleuth import Sleuth
from sleuth.cli.main import app
from tests.http.harness import running


def git(folder, *arguments):
    identity = "-c", "user.name=Test", "-c", "user.email=test@example.invalid"
    subprocess.run(["git", "-C", folder, *identity, *arguments], check=True, capture_output=True)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """`levy` is only in the tag v1 of shop, and `remit` only in bank."""
    folder = tmp_path_factory.mktemp("fronts")
    for name, function in (("shop", "levy"), ("bank", "remit")):
        (folder / name).mkdir()
        (folder / name / "dues.py").write_text(f"def {function}(amount):\n    return amount\n")
    for command in ("init", "add .", "commit -m First", "tag v1", "rm dues.py"):
        git(folder / "shop", *command.split())
    with running(folder, ("shop", "bank"), model=None) as server:
        yield server


async def over_mcp(server, tool, **arguments):
    async with Client(f"{server.url}/mcp") as client:
        return (await client.call_tool(tool, {"repo": "shop", **arguments})).content[0].text


def over_http(server, route, **body):
    with server.client() as client:
        return client.post(route, json={"repo": "shop", **body})


async def test_a_revision_is_read_in_place_of_the_working_tree(server):
    shop = server.folders[0]
    assert "def levy" not in over_http(server, "/api/chat", query="levy").text
    assert "def levy" in over_http(server, "/api/chat", query="levy", rev="v1").json()["evidence"]
    assert "def levy" in await over_mcp(server, "read", file="dues.py", rev="v1")
    assert Sleuth(shop, rev="v1").search("levy").hits[0].scope.name == "levy"
    said = CliRunner().invoke(app, ["search", "levy", "--repo", str(shop), "--rev", "v1"])
    assert "dues.py:1" in said.stdout


@pytest.mark.parametrize("rev", ["v9", "--output=x"])
def test_a_wrong_revision_is_refused_by_its_field(server, rev):
    reply = over_http(server, "/api/search", query="levy", rev=rev)
    assert (reply.status_code, reply.json()["errors"][0]["field"]) == (422, "rev")


def test_a_server_adds_repositories_by_name_and_never_by_path(server):
    reply = over_http(server, "/api/search", query="remit", **{"with": [str(server.folders[1])]})
    assert (reply.status_code, reply.json()["errors"][0]["field"]) == (404, "with")


async def test_a_request_cannot_switch_the_lab_on(server):
    reply = over_http(server, "/api/chat", query="tax", lab=True)
    assert reply.json()["errors"][0]["field"] == "lab"
    assert "The lab is off here" in await over_mcp(server, "ask", question="tax", lab=True)


async def test_an_empty_repo_counts_as_none(server):
    assert "shop" in await over_mcp(server, "search", text="tax", repo=" ")
    assert await over_mcp(server, "search", text="tax", repo="") == await over_mcp(
        server, "search", text="tax", repo=None
    )


TRACE = (
    'Traceback (most recent call last):\n  File "/srv/shop/tax.py", line 12, in add_tax\nKeyError'
)


async def test_an_attachment_leads_the_opening_query(server, tmp_path):
    attachments = [{"name": "crash.log", "text": TRACE}]
    (tmp_path / "crash.log").write_text(TRACE)
    piped = ["ask", "Why?", "--repo", str(server.folders[0]), "--attach", "-"]
    shown = [
        over_http(server, "/api/chat", query="Why?", attachments=attachments).json()["evidence"],
        await over_mcp(server, "ask", question="Why?", attachments=attachments),
        Sleuth(server.folders[0]).ask("Why?", attach=[tmp_path / "crash.log"]).evidence,
        (await to_thread(CliRunner().invoke, app, piped, input=TRACE)).stdout,
    ]
    assert ["def add_tax" in text and "KeyError" in text for text in shown] == [True] * 4


async def test_a_second_repository_is_searched_under_its_name(server):
    shop, bank = server.folders
    both = {"with": ["bank"]}
    assert (
        over_http(server, "/api/search", query="remit", **both).json()["hits"][0]["file"]
        == "bank:dues.py"
    )
    assert "bank:dues.py" in await over_mcp(server, "search", text="remit", **both)
    assert "bank:dues.py" in Sleuth(shop, with_=[bank]).ask("What does remit do?").evidence


async def test_a_text_is_checked_with_no_model(server):
    text = "Tax is added in `add_vat_twice` [shop/tax.py:900-910]."
    verdict = over_http(server, "/api/check", text=text).json()["verdict"]
    assert (verdict["valid"], verdict["unverified"]) == (False, ["shop/tax.py:900-910"])
    evidence = await over_mcp(server, "check", text="`add_tax` multiplies the amount by a rate.")
    assert "def add_tax" in evidence


def test_the_impact_of_a_commit_is_served(server):
    changed = over_http(server, "/api/impact", rev="v1").json()["changed"]
    assert "levy" in [scope["name"] for scope in changed]


def test_pruning_over_http_keeps_runs_unless_it_is_given_an_age(server):
    run_id = over_http(server, "/api/chat", query="tax").json()["run_id"]
    with server.client() as client:
        assert client.post("/api/prune", json={}).json()["runs"] == 0
        assert client.post("/api/prune", json={"older_than": 0}).status_code == 422
        assert client.get(f"/api/runs/{run_id}").status_code == 200
