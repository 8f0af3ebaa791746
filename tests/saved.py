"""Reads what a test has saved."""

from sleuth.client import saved_runs
from sleuth.settings import Settings


def runs_in(home):
    return saved_runs(Settings(home=home))
