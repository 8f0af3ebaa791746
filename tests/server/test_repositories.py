import asyncio
import shutil
import subprocess
import sys
from contextlib import ExitStack

import psutil
import pytest

from sleuth.errors import FieldError, NotFound, SleuthError
from sleuth.query.plans import Search
from sleuth.sandbox.pool import SandboxPool
from sleuth.server.repositories import Repositories
from sleuth.settings import load_settings
from sleuth.workspace.operations import excerpt, search
from tests.store.servers import new_tenant, server_settings


@pytest.fixture
async def hosted(repo):
    async with Repositories([repo], load_settings(sandbox="monty")) as repositories:
        yield repositories.get(None)


async def text_of(hosted, file):
    return (await asyncio.to_thread(excerpt, hosted, file)).text


async def until(condition):
    async with asyncio.timeout(90):
        while not condition():
            await asyncio.sleep(0.02)


def helpers(module):
    return [child for child in psutil.Process().children() if module in child.cmdline()]


def test_repositories_are_found_by_name_and_never_by_path(repo, tmp_path):
    twin = shutil.copytree(repo, tmp_path / "other" / "repo")
    repositories = Repositories([repo, twin, repo], load_settings())
    assert [each.name for each in repositories] == ["repo", "repo-2"]
    assert repositories.get("repo-2").repository.root == twin
    with pytest.raises(NotFound, match="holds repo, repo-2"):
        repositories.get(str(repo))
    with pytest.raises(FieldError, match="Name the repository"):
        repositories.get(None)


async def test_a_read_sees_the_edit_made_just_before_it(hosted, repo):
    for number in range(12):
        file = f"new{number // 2}/module.py"
        (repo / file).parent.mkdir(exist_ok=True)
        (repo / file).write_text(f"VALUE = {number}\n")
        assert await text_of(hosted, file) == f"VALUE = {number}"
        await asyncio.sleep(0.45 * (number % 3 > 0))  # with and without the watch's head start


async def test_an_edit_is_indexed_unasked(hosted, repo):
    await until(lambda: hosted.state.index.status == "ready")
    files = hosted.state.index.files
    (repo / "added.py").write_text("A = 1\n")
    await until(lambda: hosted.state.index.files == files + 1)
    assert hosted.state.index.watched
    assert await text_of(hosted, "added.py") == "A = 1"


async def test_it_recovers_from_a_lost_folder_index_and_indexer(hosted, repo, tmp_path):
    before = await text_of(hosted, "shop/tax.py")
    repo.rename(tmp_path / "away")
    with pytest.raises(SleuthError, match="is gone"):
        await text_of(hosted, "shop/tax.py")
    assert hosted.state.index.status == "failed"
    shutil.copytree(tmp_path / "away", repo)
    assert await text_of(hosted, "shop/tax.py") == before

    (hosted.settings.home / "indexes").rename(tmp_path / "lost")  # a refresh may be writing
    assert await text_of(hosted, "shop/tax.py") == before

    (indexer,) = helpers("sleuth.server.indexer")
    indexer.kill()
    await until(lambda: hosted.state.index.status == "failed")
    assert await text_of(hosted, "shop/tax.py") == before


async def test_a_url_is_cloned_once_and_keeps_its_own_index(repo):
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid")
    for arguments in (("init",), ("add", "."), (*identity, "commit", "-m", "First")):
        subprocess.run(["git", "-C", repo, *arguments], check=True, capture_output=True)
    repositories = Repositories([repo.as_uri()], load_settings(sandbox="monty"))
    repo.rename(repo.with_name("away"))
    async with repositories:
        hosted = repositories.get("repo")
        assert "def add_tax" in await text_of(hosted, "shop/tax.py")
    indexes = hosted.settings.home / "indexes"
    assert [folder.name for folder in indexes.iterdir()] == [hosted.repository.key]


async def test_edits_are_published_to_a_shared_store_that_a_name_can_serve(repo):
    shared = server_settings() | {"tenant": new_tenant().tenant}
    settings = load_settings(sandbox="monty", **shared)
    async with Repositories([repo], settings) as publishing:
        checkout = publishing.get(None)
        await until(lambda: checkout.state.index.status == "ready")
        files = checkout.state.index.files
        (repo / "added.py").write_text("A = 1\n")
        await until(lambda: checkout.state.index.files == files + 1)
        async with Repositories([checkout.shared.name], settings) as reading:
            assert await text_of(reading.get(None), "added.py") == "A = 1"
        assert await text_of(checkout, "added.py") == "A = 1"


async def test_no_sandbox_serves_twice(host):
    pool = SandboxPool(load_settings(sandbox="monty"), keep_spare=True)
    first = await pool.take(print)
    assert (await first.run("secret = 1", host)).error is None
    await first.close()
    second = await pool.take(print)
    assert "secret" in (await second.run("print(secret)", host)).error
    await second.close()
    await pool.close()


@pytest.mark.skipif(sys.platform == "win32", reason="lists processes by their arguments")
async def test_vectors_wait_for_readers_and_then_fill_in(repo, embedding_folder):
    settings = load_settings(sandbox="monty", embedding_model=str(embedding_folder))
    repositories = Repositories([repo], settings)
    hosted = repositories.get(None)
    with ExitStack() as reading:
        reading.enter_context(hosted.view())
        async with repositories:
            await asyncio.sleep(0.3)
            assert hosted.state.vectors.status == "waiting"
            reading.close()
            await until(lambda: hosted.state.vectors.status in ("ready", "failed"))
            found = await asyncio.to_thread(search, hosted, Search(text="sales tax"), {})
    assert found.regime == "full"
    assert helpers("sleuth.workspace.background") + helpers("sleuth.server.indexer") == []


async def test_a_read_through_a_shared_store_lists_the_folder_in_the_indexer_alone(
    repo, monkeypatch
):
    settings = load_settings(sandbox="monty", **server_settings(), tenant=new_tenant().tenant)
    monkeypatch.setattr("sleuth.index.refresh.list_files", lambda *_: pytest.fail("listed here"))
    async with Repositories([repo], settings) as repositories:
        (repo / "added.py").write_text("A = 1\n")
        assert await text_of(repositories.get(None), "added.py") == "A = 1"
