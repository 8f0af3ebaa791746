"""What the settings of the user and the repository change about reading one file."""

from msgspec import Struct

from sleuth.index.detect import SECRET, refusal_by_name


class Treatment(Struct, frozen=True, array_like=True):
    language: str = ""
    """What to parse it as, or `text`. If empty, its name and text decide."""
    is_test: bool | None = None
    max_bytes: int = 0
    """The limit on its size, if that is above the limit of its format."""
    is_readmitted: bool = False
    """It is read although it may hold secrets."""

    def refusal(self, path: str) -> str:
        """Why the file is never opened; empty if it may be."""
        reason = refusal_by_name(path)
        return "" if self.is_readmitted and reason == SECRET else reason


USUAL = Treatment()
