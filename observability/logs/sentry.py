"""Sends errors to Sentry.

The SDK's own integrations would attach request bodies, SQL, local variables and breadcrumbs.
They stay off, and each event is built from the log's entry.
"""

import logging
from importlib.metadata import PackageNotFoundError, version
from typing import TYPE_CHECKING, Any

import sentry_sdk
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from sentry_sdk.integrations.atexit import AtexitIntegration
from sentry_sdk.utils import BadDsn

from observability.logs import entries

if TYPE_CHECKING:
    from sentry_sdk.types import Event


def start() -> logging.Handler:
    try:
        sentry_sdk.init(
            settings.SENTRY_DSN,
            environment=settings.SENTRY_ENVIRONMENT,
            release=_release(),
            default_integrations=False,
            auto_enabling_integrations=False,
            integrations=[AtexitIntegration(callback=lambda *_: None)],
            attach_stacktrace=False,
            auto_session_tracking=False,
        )
    except (BadDsn, ValueError):
        raise ImproperlyConfigured(
            "SENTRY_DSN must look like https://KEY@HOST/PROJECT. Copy it from Sentry."
        ) from None
    handler = _Handler(logging.ERROR)
    handler.addFilter(_is_a_fault)
    logging.getLogger().addHandler(handler)
    return handler


def _release() -> str:
    try:
        return f"pregon@{version('pregon')}"
    except PackageNotFoundError:
        return "pregon"


def _is_a_fault(record: logging.LogRecord) -> bool:
    """Django also logs, as errors, a stranger's bad request and each 5xx that is already logged."""
    if record.name.startswith("django.security."):
        return False
    return record.name != "django.request" or bool(record.exc_info)


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        sentry_sdk.capture_event(_event(record))


def _event(record: logging.LogRecord) -> "Event":
    entry = entries.entry(record)
    event: Event = {
        "level": "error",
        "logger": record.name,
        "logentry": {"formatted": entry.message},
        "tags": {name: str(value) for name, value in entry.ids.items()},
    }
    if where := entry.ids.get("job") or entry.ids.get("route"):
        event["transaction"] = str(where)
    if entry.failures:
        event["exception"] = {"values": [_exception(failure) for failure in entry.failures]}
    return event


def _exception(failure: entries.Failure) -> dict[str, Any]:
    frames = [
        {
            "filename": frame.filename,
            "function": frame.name,
            "lineno": frame.lineno,
            "context_line": frame.line,
        }
        for frame in failure.frames
    ]
    return {"type": failure.kind, "value": failure.text, "stacktrace": {"frames": frames}}
