"""Turns a log record into an entry, and an entry into a line."""

import json
import logging
import traceback
from dataclasses import dataclass
from datetime import UTC, datetime

from django.conf import settings
from django.http import HttpRequest
from django_scopes import get_scope

from observability.logs import context, privacy

_MOST_CAUSES = 10


@dataclass(frozen=True)
class Failure:
    kind: str
    text: str
    frames: traceback.StackSummary

    def __str__(self) -> str:
        return f"{''.join(self.frames.format())}{self.kind}: {self.text}"


@dataclass(frozen=True)
class Entry:
    message: str
    ids: context.Ids
    #: The first cause comes first.
    failures: list[Failure]


def entry(record: logging.LogRecord, *, error_text: bool = False) -> Entry:
    # Django logs a response after the middleware has returned, and attaches the request.
    attached = getattr(record, "request", None)
    request = attached if isinstance(attached, HttpRequest) else context.request()
    ids, replacing = dict(context.of_job()), {}
    if request is not None:
        ids = context.of_request(request)
        # Django escapes what it logs.
        paths = (request.path, request.path.encode("unicode_escape").decode())
        replacing = dict.fromkeys(paths, context.route(request))
    if workspace_id := get_scope().get("workspace"):
        ids.setdefault("workspace_id", workspace_id)
    errors = _with_causes(record.exc_info[1] if record.exc_info else None)
    for error in errors:
        ids |= context.of_error(error)
    failures = [_failure(error, error_text) for error in errors]
    return Entry(privacy.message(record, replacing), ids, failures)


def _with_causes(error: BaseException | None) -> list[BaseException]:
    found: list[BaseException] = []
    while error is not None and len(found) < _MOST_CAUSES:
        found.append(error)
        error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    return found[::-1]


def _failure(error: BaseException, with_text: bool) -> Failure:
    text = str(error) if with_text else privacy.error_text(error)
    return Failure(type(error).__name__, text, traceback.extract_tb(error.__traceback__))


class Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        made = entry(record, error_text=settings.LOG_ERROR_TEXT)
        head = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "message": made.message,
        }
        trace = "\nwhich led to\n".join(map(str, made.failures))
        if not settings.LOG_JSON:
            ids = [f"{name}={value}" for name, value in made.ids.items()]
            return f"{' '.join([*head.values(), *ids])}\n{trace}".rstrip()
        failure = {"error": made.failures[-1].kind, "traceback": trace} if trace else {}
        return json.dumps(head | made.ids | failure)
