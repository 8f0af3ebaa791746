"""The log of a server or a worker, on stderr. It holds ids, and no question, answer or key."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from sleuth.errors import SleuthError, UsageError
from sleuth.llm.secrets import redact

_FIELDS = "fields"


def fields(**values: object) -> dict[str, object]:
    """For the `extra` of a call to a logger."""
    return {_FIELDS: {name: value for name, value in values.items() if value is not None}}


@contextmanager
def logged(form: str | None) -> Iterator[None]:
    """With no `form`, only warnings and errors are logged, as text."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Json() if form == "json" else _Text())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    logging.getLogger("sleuth").setLevel(logging.INFO if form else logging.WARNING)
    for name in ("neo4j", "psycopg"):  # they repeat failures that Sleuth reports
        logging.getLogger(name).propagate = False
        logging.getLogger(name).addHandler(logging.NullHandler())
    try:
        yield
    except SleuthError as error:
        if form != "json":
            raise
        logging.getLogger("sleuth").error("%s", error)  # so that the last line is JSON too
        raise SystemExit(2 if isinstance(error, UsageError) else 1) from None


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **getattr(record, _FIELDS, {}),
        }
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps({k: redact(v) if isinstance(v, str) else v for k, v in line.items()})


class _Text(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        named = (f"{name}={value!r}" for name, value in getattr(record, _FIELDS, {}).items())
        return " ".join([self.formatTime(record), record.levelname, record.message, *named])

    def format(self, record: logging.LogRecord) -> str:
        return redact(super().format(record))
