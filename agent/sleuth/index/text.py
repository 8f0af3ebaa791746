"""Reads a file as text, however it was saved."""

import codecs
import os
import re
import stat
from contextlib import suppress

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)
_DECLARED = re.compile(rb"""(?:coding[:=]|charset[= ])[ \t]*["']?([-\w.]{2,30})""")
_CONTROLS = bytes([*range(7), *range(14, 26), *range(28, 32)])
_HIGH_RUN = re.compile(rb"[\x80-\xff]+")
_SAMPLE = 8192
# Rarer encodings accept almost any bytes, and win guesses that they should not.
_COMMON_LEGACY = ["cp932", "euc_jp", "euc_kr", "gb18030", "big5", "koi8_r", "cp874"]
_COMMON_LEGACY += [f"cp{page}" for page in range(1250, 1258)]
# No link is followed, and a pipe that took a file's place does not block.
_FLAGS = sum(getattr(os, flag, 0) for flag in ("O_NOFOLLOW", "O_NONBLOCK", "O_BINARY"))


class UnreadableError(Exception):
    """The message is the reason for the list of what was skipped."""


def read_bytes(location: str, limit: int) -> bytes:
    with os.fdopen(os.open(location, os.O_RDONLY | _FLAGS), "rb") as file:
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode):
            raise UnreadableError("not a regular file")
        if status.st_size > limit:
            raise UnreadableError(too_large(limit))
        return file.read(status.st_size)


def too_large(limit: int) -> str:
    return f"larger than the limit of {limit / 1e6:g} MB"


def decode(data: bytes) -> str:
    """The text, with `\\n` for each line end."""
    return normalise(_decode(data).lstrip("\ufeff").removesuffix("\x1a"))


def normalise(text: str) -> str:
    """Text that can be stored: valid Unicode, no NUL, and `\\n` for each line end."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if not text.isascii():
        text = text.encode(errors="replace").decode()
    return text.replace("\0", "\ufffd")


def _decode(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return data.decode(encoding, errors="replace")
    if encoding := _unmarked_utf16(data[:_SAMPLE]):
        data = data.decode(encoding, errors="replace").encode()
    if _is_binary(data[:_SAMPLE]):
        raise UnreadableError("binary")
    try:
        return data.decode()
    except UnicodeDecodeError:
        return _decode_legacy(data)


def _unmarked_utf16(sample: bytes) -> str:
    if b"\0" not in sample:
        return ""
    even, odd = sample[::2].count(0), sample[1::2].count(0)
    if max(even, odd) < len(sample) / 4 or min(even, odd) > len(sample) / 50:
        return ""
    return "utf-16-le" if odd > even else "utf-16-be"


def _is_binary(sample: bytes) -> bool:
    """Source may hold a stray control character, even a NUL, but not many."""
    controls = len(sample) - len(sample.translate(None, _CONTROLS))
    if not controls:
        return False
    if b"\0" in sample and "\ufffd" in sample.decode(errors="replace")[:-1]:
        return True
    return controls > max(1, len(sample) / 100)


def _decode_legacy(data: bytes) -> str:
    if declared := _DECLARED.search(data[:1024]):
        with suppress(LookupError, ValueError):
            text = data.decode(declared[1].decode())
            if declared[0].decode() in text:  # a file that says UTF-16 in ASCII is not UTF-16
                return text
    text = data.decode(errors="replace")
    damaged = text.count("\ufffd")
    if len(text) - len(text.encode("ascii", errors="ignore")) >= 2 * damaged + 1:
        return text  # UTF-8 with a few stray bytes
    runs = _HIGH_RUN.findall(data)
    # Western text has accents here and there, which statistics misjudge in a short file.
    if sum(map(len, runs)) > 2 * len(runs):
        from charset_normalizer import from_bytes

        if guess := from_bytes(data, cp_isolation=_COMMON_LEGACY).best():
            return str(guess)
    return data.decode("cp1252", errors="replace")
