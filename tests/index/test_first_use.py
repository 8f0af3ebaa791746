"""Mistakes and failures that a first use meets: in patterns, in ssh and on Windows."""

import os
import stat

import pytest

from sleuth.errors import SleuthError
from sleuth.index import git
from sleuth.index.repository import locate
from tests.index.project import Project

FILES = {"src/lib/a.py": "a = 1", "web/b.ts": "let b", "web/c.tsx": "let c"}


@pytest.mark.parametrize(
    ("pattern", "hint"),
    [
        ("src\\lib", "; did you mean 'src/lib'?"),
        ("Src/Lib/", "; did you mean 'src/lib/'?"),
        ("*.{ts,tsx}", "; did you mean '*.ts' and '*.tsx'?"),
        ("secrets/", ""),
    ],
)
def test_an_exclude_that_matches_nothing_is_named(tmp_path, pattern, hint):
    notes = Project(tmp_path, FILES).refresh(exclude=("web/b.ts", "!x", pattern)).notes
    assert notes == (f"the pattern {pattern!r} in the exclude setting excludes no file{hint}",)


def test_a_repositorys_settings_take_comments_and_trailing_commas(tmp_path):
    settings = '{\n  // generated\n  "exclude": ["web/", ".*",], /* all */\n}'
    assert Project(tmp_path, FILES | {".sleuth.json": settings}).paths() == ["src/lib/a.py"]


def test_a_failed_ssh_clone_gives_the_reason_of_ssh(tmp_path, monkeypatch):
    reason = "git@localhost: Permission denied (publickey)"
    monkeypatch.setenv("GIT_SSH_COMMAND", f"echo 'Warning: new host\n{reason}.' >&2; false")
    with pytest.raises(SleuthError) as raised:
        locate("git@localhost:acme/shop", tmp_path)
    assert reason in str(raised.value)


def test_a_broken_clone_is_replaced_where_read_only_files_cannot_be_deleted(tmp_path, monkeypatch):
    def unlink_as_on_windows(path, *, dir_fd=None):
        if not os.lstat(path, dir_fd=dir_fd).st_mode & stat.S_IWUSR:
            raise PermissionError(13, "Access is denied")
        unlink(path, dir_fd=dir_fd)

    project, unlink = Project(tmp_path, FILES).commit(), os.unlink
    root = locate(project.root.as_uri(), project.home).root
    (root / ".git" / "sleuth-whole").unlink()
    monkeypatch.setattr(os, "unlink", unlink_as_on_windows)
    assert (locate(project.root.as_uri(), project.home).root / "web/b.ts").is_file()


def test_git_is_told_to_allow_long_paths(tmp_path):
    assert git.manage(tmp_path, "config", "core.longpaths", timeout=60).strip() == b"true"
