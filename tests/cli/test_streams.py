import io
from types import SimpleNamespace

from sleuth.cli import main


def test_pipes_on_windows_carry_utf8(monkeypatch):
    pipe = io.TextIOWrapper(io.BytesIO(), "cp1252")
    monkeypatch.delenv("PYTHONIOENCODING", raising=False)
    windows = SimpleNamespace(platform="win32", stdin=None, stdout=pipe, stderr=None)
    monkeypatch.setattr(main, "sys", windows)
    main._use_utf8()
    print("価格 →", end="", file=pipe, flush=True)
    assert pipe.buffer.getvalue() == "価格 →".encode()
