from sleuth.server.web import effort, highlight, markdown


def test_a_text_that_is_too_costly_to_format_is_shown_as_written(monkeypatch):
    monkeypatch.setattr(effort, "MAX_SECONDS", 0.01)
    text = "![" * 49_000
    assert markdown.render(f"<b>{text}") == f"<pre>&lt;b&gt;{text}</pre>"


def test_source_that_is_too_costly_to_highlight_stays_plain(monkeypatch):
    monkeypatch.setattr(effort, "MAX_SECONDS", 0.001)
    assert set(highlight.lines("a < 1\n" * 30_000, "python")) == {"a &lt; 1", ""}
