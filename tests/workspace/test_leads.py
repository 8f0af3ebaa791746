"""What the opening query makes of attachments, and of the places and revisions in a question."""

import io
import os
import sys

import pytest

from sleuth.cli.attaching import question_and_attachments
from sleuth.errors import UsageError
from sleuth.query.attachments import Attachment, read_attachment
from sleuth.query.leads import follow_leads
from sleuth.query.tracebacks import Locator, frames
from tests.workspace.test_packages import PYTHON


def opening(project, question="Why?", text=None, **options):
    workspace = project.workspace()
    with workspace.view() as view:
        host = workspace.host(view)
        follow_leads(
            host, question, [Attachment(name="a.txt", text=text)] if text else [], **options
        )
        return host.take(30_000), host


PATHS = ["src/app/a.py", "web/src/b.ts", "lib/src/main/java/org/x/C.java", "cmd/d.go", "src/e.rs"]
PATHS += ["other/a.py", "src/app/json/decoder.py"]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ('  File "/srv/my site/app/a.py", line 7, in run', PATHS[0]),
        ('  File "C:\\code\\src\\app\\a.py", line 7, in run', PATHS[0]),
        ('  File "/venv/lib/python3.12/site-packages/app/a.py", line 7, in run', PATHS[0]),
        ('  File "/venv/lib/python3.12/site-packages/lib/a.py", line 7, in run', None),
        ('  File "/usr/lib/python3.12/json/decoder.py", line 7, in decode', None),
        ("    at async Cart.total (file:///ci/build/src/b.ts:7:12)", PATHS[1]),
        ("total@http://localhost:4200/src/b.ts:7:12", PATHS[1]),
        ("\tat app//org.x.C$Inner.lambda$run$0(C.java:7)", PATHS[2]),
        ("\t/home/ci/go/src/example.org/m/cmd/d.go:7 +0x1d", PATHS[3]),
        ("thread 'main' panicked at src/e.rs:7:5:", PATHS[4]),
        ("             at ./src/e.rs:7:5", PATHS[4]),
    ],
)
def test_frames_under_another_machine_s_paths(line, expected):
    [frame] = frames(line)
    assert (frame.line, Locator(PATHS).files(frame.path)) == (7, [expected] if expected else [])


def test_a_traceback_from_another_version_is_placed_by_its_quoted_line(shop):
    text = (
        'Traceback (most recent call last):\n  File "/srv/shop/cart.py", line 6, in total\n'
        '  File "/srv/shop/tax.py", line 2, in tax\n    return amount * RATE\nTypeError: no\n'
    )
    page, host = opening(shop, text=text)
    assert "innermost first: shop/tax.py:6, shop/cart.py:6." in page
    assert "that code is now at line 6" in page
    assert host.evidence.lines["attachment:a.txt"] == {1, 2, 3, 4, 5}
    assert 6 in host.evidence.lines["shop/tax.py"]


def test_a_small_budget_keeps_the_error_at_the_end_of_a_traceback(shop):
    text = '  File "/srv/shop/tax.py", line 6, in tax\n' * 60 + "TypeError: no\n"
    workspace = shop.workspace()
    with workspace.view() as view:
        host = workspace.host(view)
        follow_leads(host, "Why?", [Attachment(text=text)])
        assert "61 TypeError: no" in host.take(1_800)
    assert 40 not in host.evidence.lines["attachment:text"]


def test_a_frame_in_a_dependency(make):
    text = '  File "/x/site-packages/pager/core.py", line 2, in size'
    assert 2 in opening(make(PYTHON), text=text)[1].evidence.lines["the-pager@1.5:pager/core.py"]


def test_a_relative_path_counts_from_the_current_folder(shop):
    shop.write({"tax.py": "a = 1\n" * 9})
    assert "first: shop/tax.py:6." in opening(shop, "What is at tax.py:6?", folder="shop")[0]
    assert "first: tax.py:6." in opening(shop, "What is at ../tax.py:6?", folder="shop")[0]
    assert "has 9 lines" in opening(shop, "And tax.py:60?")[1].lookups.warnings[0]


def test_a_long_log_is_cut_and_leads_to_its_format_string(shop):
    code = 'def pay(n):\n    log("Card declined")\n'
    code += '    log(f"Card {n} was declined after %d tries", 3)\n'
    noise = "12:00 INFO all is well\n" * 2_000
    text = f"{noise}12:01 ERROR [shop] Card 4242 was declined after 3 tries\n{noise}"
    page, host = opening(shop.write({"shop/pay.py": code}), text=text, room=2_000)
    assert "of the 4,001 lines of attachment:a.txt" in host.lookups.warnings[0]
    assert 2_001 in host.evidence.lines["attachment:a.txt"]
    assert 3 in host.evidence.lines["shop/pay.py"]
    assert len(page) < 4_000


def test_a_diff_a_commit_and_two_tags_lead_to_the_changed_scope(shop):
    shop.git("tag", "v1.0")
    shop.edit("shop/tax.py", "amount * RATE", "amount").commit().git("tag", "v1.1")
    sha = shop.git("rev-parse", "HEAD").decode()
    for question, text in [
        ("What does this affect?", shop.git("show").decode()),
        (f"What did {sha[:8]} do?", None),
        ("What is new in 1.1 since v1.0?", None),
    ]:
        receipts = opening(shop, question, text)[1].lookups.receipts.values()
        scopes = next(receipt for receipt in receipts if receipt.unit == "scope")
        assert [row.scope.id for row in scopes.rows] == ["shop/tax.py::tax"]


def test_a_range_shows_its_changelog(shop):
    shop.git("tag", "v1.0")
    shop.write({"CHANGES.md": "# 1.1\n\nRounds down.\n"}).edit("shop/tax.py", "0.2", "0.1")
    shop.commit().git("tag", "v1.1")
    assert "Rounds down." in opening(shop, "What is new from v1.0 to v1.1?")[0]


def test_attachments_are_masked_however_they_were_saved(tmp_path):
    text = "--- a/.env\n+++ b/.env\n@@ -1 +1 @@ A=first\n-X=plain\n+X=words\nsee ghp_" + "a1" * 18
    (tmp_path / "my log.txt").write_bytes(text.replace("\n", "\r\n").encode("utf-16"))
    attached = read_attachment(tmp_path / "my log.txt")
    assert attached.name == "my-log.txt"
    assert attached.text.endswith("@@ -1 +1 @@\n-[masked]\n+[masked]\nsee [masked]")
    assert Attachment(**attached.model_dump()) == attached


@pytest.mark.parametrize(
    ("name", "size", "message"),
    [("a.png", 100, "binary"), ("a.log", 10**8, "limit of 1 MB"), (".env", 0, "may hold secrets")],
)
def test_bad_attachments(tmp_path, name, size, message):
    with (tmp_path / name).open("wb") as file:
        file.write(b"A=1")
        file.truncate(size or 3)
    with pytest.raises(UsageError, match=message):
        read_attachment(tmp_path / name)


def test_standard_input_is_read_only_when_asked(monkeypatch, capsys):
    reading, writing = os.pipe()
    os.write(writing, b"piped text")
    os.close(writing)
    with io.TextIOWrapper(os.fdopen(reading, "rb")) as pipe:
        monkeypatch.setattr(sys, "stdin", pipe)
        assert question_and_attachments("Why?", None) == ("Why?", [])
        assert "Standard input is ignored" in capsys.readouterr().err
        with pytest.raises(UsageError, match="only once"):
            question_and_attachments("-", ["-"])
        assert question_and_attachments("-", None) == ("piped text", [])
