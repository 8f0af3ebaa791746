"""A client reads its settings once, when it is made."""

import pytest

from sleuth import Sleuth, SleuthError
from sleuth.settings import Settings


def test_a_wrong_setting_is_refused_at_once_though_indexing_does_not_read_it(monkeypatch, repo):
    monkeypatch.setenv("SLEUTH_MAX_ROUNDS", "many")
    with pytest.raises(SleuthError, match="'max_rounds' from SLEUTH_MAX_ROUNDS is wrong"):
        Sleuth(repo)


def test_settings_are_those_of_the_moment_when_the_client_was_made(monkeypatch, repo):
    monkeypatch.setenv("SLEUTH_MODEL", "ollama:first")
    exclude = ["docs/"]
    sleuth = Sleuth(repo, exclude=exclude)
    monkeypatch.setenv("SLEUTH_MODEL", "ollama:second")
    exclude.append("shop/")
    assert type(sleuth.settings) is Settings
    assert (sleuth.settings.model, sleuth.settings.exclude) == ("ollama:first", ("docs/",))
