import sys

from sleuth import Sleuth
from sleuth.search.embedder import NO_RUNTIME
from sleuth.settings import default_home


def test_without_onnx_runtime_words_match_and_nothing_is_downloaded(repo, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    result = Sleuth(repo, embedding_model="acme/unfetched").ask("How is tax added?")
    assert any(scope.file == "shop/tax.py" for scope in result.context)
    assert NO_RUNTIME in " ".join(result.notes)
    assert not (default_home() / "models").exists()
