"""The server's log: JSON lines, or text on a terminal, with request ids and without secrets.

The message of an unexpected exception may quote a request, so by default only its type and its
place in the code are written.
"""

import json
import logging
import sys
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

from regretless.errors import ModelFileError
from regretless_service.errors import UnavailableError
from regretless_service.settings import Settings

current_request: ContextVar[list[bytes] | None] = ContextVar("current_request", default=None)
"""Holds the request's id until it is answered. A task that outlives it then finds nothing."""

WITHHELD = "(message withheld; see --log-values)"
_QUOTE_NO_REQUEST = (UnavailableError, ModelFileError, OSError)


def without_secrets(text: str, secrets: list[str]) -> str:
    """`text` with stars in place of each of `secrets`."""
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, "***")
    return text


class Formatter(logging.Formatter):
    """Formats for the settings in the environment. A record's `fields` are added to its line."""

    def __init__(self, settings: Settings | None = None) -> None:
        super().__init__()
        settings = settings or Settings.from_environment()
        self._secrets = settings.secrets()
        self._shows_values = settings.log_values
        self._is_text = settings.log_format == "text" or (
            settings.log_format == "auto" and sys.stderr.isatty()
        )

    def format(self, record: logging.LogRecord) -> str:
        details: dict[str, Any] = dict(getattr(record, "fields", {}))
        if request := current_request.get():
            details["request_id"] = request[0].decode()
        message = without_secrets(self._message(record).strip(), self._secrets)
        error = record.exc_info[1] if record.exc_info else None
        trace = without_secrets(self._trace(error), self._secrets) if error else ""
        details = {
            name: without_secrets(value, self._secrets) if isinstance(value, str) else value
            for name, value in details.items()
        }
        if self._is_text:
            pairs = "".join(f" {name}={json.dumps(value)}" for name, value in details.items())
            return f"{record.levelname + ':':<9} {message}{pairs}\n{trace}".rstrip()
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "process": record.process,
            "message": message,
        }
        return json.dumps(line | details | ({"exception": trace} if trace else {}))

    def _message(self, record: logging.LogRecord) -> str:
        if record.name == "asyncio" and not self._shows_values:
            return record.getMessage().partition("\n")[0]  # the rest shows a task's result
        if not isinstance(record.args, tuple) or not record.args:
            return record.getMessage()
        return str(record.msg) % tuple(
            self._named(each) if isinstance(each, BaseException) and self._hides(each) else each
            for each in record.args
        )

    def _hides(self, error: BaseException) -> bool:
        return not (self._shows_values or isinstance(error, _QUOTE_NO_REQUEST))

    def _named(self, error: BaseException) -> str:
        return f"{type(error).__name__}: {WITHHELD if self._hides(error) else error}"

    def _trace(self, error: BaseException) -> str:
        trace = "".join(traceback.format_tb(error.__traceback__)) + self._named(error)
        return f"{self._trace(error.__cause__)}\ncaused\n{trace}" if error.__cause__ else trace


class StartUp(logging.Filter):
    """Uvicorn speaks of a complete start once it listens, which is before any model can answer."""

    def filter(self, record: logging.LogRecord) -> bool:
        message = str(record.msg)
        if message.startswith("Uvicorn running on "):
            place = message.removeprefix("Uvicorn running on ").partition(" (")[0]
            record.msg = f"Listening on {place}, and loading the default model"
        return not message.startswith(("Waiting for application startup", "Application startup c"))


def configuration(settings: Settings) -> dict[str, Any]:
    """For `logging.config.dictConfig`, in each process. All goes to standard error."""
    level = {"level": settings.log_level.upper()}
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"ours": {"()": f"{__name__}.Formatter"}},
        "filters": {"start": {"()": f"{__name__}.StartUp"}},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "ours"}},
        "root": {"handlers": ["stderr"], "level": "WARNING"},
        "loggers": {
            "regretless_service": level,
            "uvicorn": level,
            "uvicorn.error": {"filters": ["start"]},
        },
    }
