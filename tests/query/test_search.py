import shutil
import time
from types import SimpleNamespace

import pytest

from sleuth import Sleuth
from sleuth.search.embedder import Embedder, EmbeddingError
from sleuth.search.semantic import RETRY_SECONDS, Semantic
from sleuth.settings import load_settings
from tests.query.helpers import scopes, step, write


@pytest.fixture
def sleuth(repo, embedding_folder):
    return Sleuth(repo, embedding_model=str(embedding_folder))


def found(report):
    return [hit.scope.name for hit in report.hits]


def test_words_match_inside_identifiers_and_by_stem(repo):
    assert found(Sleuth(repo).search("formatting prices"))[0] == "formatPrice"


def test_prose_and_unspaced_scripts_can_be_found(repo):
    write(repo, {"notes.txt": "注文の合計を計算する\n"})
    assert found(Sleuth(repo).search("refund"))[0] == "Refunds"
    assert Sleuth(repo).search("合計").hits[0].scope.file == "notes.txt"


@pytest.mark.parametrize("text", ['"tax', "tax AND (", "name:tax*", "NEAR(tax) -x ^"])
def test_search_text_is_never_query_syntax(repo, text):
    assert "add_tax" in found(Sleuth(repo).search(text))


def test_meaning_finds_what_shares_no_word(sleuth, repo):
    write(repo, {"post.py": "def deliver_parcel():\n    pass\n"})
    assert sleuth.search("shipping packages", mode="lexical").hits == []
    assert found(sleuth.search("shipping packages", mode="semantic"))[0] == "deliver_parcel"


def test_a_user_gets_the_best_files_and_a_program_the_best_scopes(tmp_path, open_host):
    many = "".join(f"def refund_{n}():\n    refund()\n" for n in "abcde")
    host = open_host(write(tmp_path, {"a.py": many, "b.py": "def undo_refund():\n    pass\n"}))
    receipt = scopes(host, step("search", text="refund money", top_k=2))
    assert [found.scope.file for found in receipt.rows] == ["a.py", "a.py"]
    hits = Sleuth(tmp_path).search("refund money", top_k=2).hits
    assert [found.scope.file for found in hits] == ["a.py", "b.py"]


@pytest.mark.parametrize(("text", "first"), [("total", "total"), ("tests of total", "test_total")])
def test_tests_come_second_unless_they_are_asked_for(repo, text, first):
    assert found(Sleuth(repo).search(text))[0].startswith(first)


def test_the_regime_is_full_once_all_is_embedded_and_survives_an_edit(sleuth, repo):
    assert sleuth.search("tax").regime == "rerank"
    sleuth.index(embed=True)
    write(repo, {"ship.py": "def deliver_parcel():\n    pass\n"})
    report = sleuth.search("price for shipping a package")
    assert report.regime == "full"
    assert "deliver_parcel" in found(report)


def test_cached_vectors_are_reused_and_change_no_result(sleuth, monkeypatch):
    first = sleuth.search("tax on a price")
    embedded, embed = [], Embedder.embed
    monkeypatch.setattr(Embedder, "embed", lambda *args: embedded.extend(args[1]) or embed(*args))
    assert sleuth.search("tax on a price").hits == first.hits
    assert embedded == ["tax on a price"]


def test_a_corrupt_vector_cache_starts_anew(sleuth):
    first = sleuth.search("tax")
    for path in (sleuth.settings.home / "vectors").iterdir():
        path.write_bytes(b"not a database" * 500)
    assert sleuth.search("tax").hits == first.hits


def test_an_embedder_that_fails_midway_leaves_word_search(sleuth, monkeypatch):
    sleuth.search("card")
    monkeypatch.setattr(Embedder, "_embed_one", lambda *_: 1 / 0)
    report = sleuth.search("tax rate")
    assert (report.regime, report.hits[0].scope.file) == ("lexical", "shop/tax.py")
    assert "embedding model failed" in report.notes[0]


def test_a_model_that_cannot_be_had_leaves_word_search(repo, run_sleuth, closed_url):
    variables = {"HF_ENDPOINT": closed_url, "SLEUTH_EMBEDDING_MODEL": "a/b"}
    done = run_sleuth("search", "tax rate", "--repo", repo, **variables)
    assert done.returncode == 0
    assert "function rate" in done.stdout
    assert "Cannot download the embedding model a/b" in done.stderr


def test_a_folder_with_no_model_is_named(repo, tmp_path):
    report = Sleuth(repo, embedding_model=str(tmp_path)).search("tax")
    assert f"{tmp_path} holds no embedding model" in report.notes[0]


def test_a_failure_to_load_the_model_is_tried_again_after_a_while(
    embedding_folder, tmp_path, monkeypatch
):
    semantic = Semantic(load_settings(embedding_model=str(tmp_path / "later")), "shop")
    with pytest.raises(EmbeddingError, match="no embedding model"):
        semantic.embed_query("tax")
    shutil.copytree(embedding_folder, tmp_path / "later")
    with pytest.raises(EmbeddingError, match="no embedding model"):
        semantic.embed_query("tax")
    later = time.monotonic() + RETRY_SECONDS
    monkeypatch.setattr("sleuth.search.semantic.time", SimpleNamespace(monotonic=lambda: later))
    assert len(semantic.embed_query("tax")) == 384
