"""The ids of what this thread is working on."""

import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from django.http import HttpRequest

Ids = dict[str, int | str]

_ids: ContextVar[Ids] = ContextVar("ids")
_request: ContextVar[HttpRequest | None] = ContextVar("request", default=None)

_REQUEST_ID = "pregon.request_id"
_GIVEN_ID = re.compile(r"[0-9a-fA-F-]{16,36}")
_IN_A_PATH = re.compile(r"/(account|campaign)s?/([0-9]{1,18})(?=/|$)")
_GROUP = re.compile(r"\(\?P(<\w+>)[^)]*\)")
_OF_A_ROW = ("workspace_id", "account_id", "campaign_id", "mailing_id")


@contextmanager
def serving(request: HttpRequest) -> Iterator[str]:
    """Yields the request's id: the proxy's, if it gave one that looks like an id."""
    given = request.headers.get("X-Request-ID", "")
    request.META[_REQUEST_ID] = given if _GIVEN_ID.fullmatch(given) else uuid.uuid4().hex
    outer = _request.set(request)
    try:
        yield request.META[_REQUEST_ID]
    finally:
        _request.reset(outer)


def begin_job(task: Any, **_signal: Any) -> None:
    """They stay until the thread's next job, as Celery logs a failure after the job has ended."""
    _ids.set({"job": task.name})


def note_row(row: Any) -> None:
    related = {name: value for name in _OF_A_ROW if (value := getattr(row, name, None))}
    if job := _ids.get({}).get("job"):
        _ids.set({"job": job, **related, f"{row._meta.model_name}_id": row.pk})


def request() -> HttpRequest | None:
    return _request.get()


def of_job() -> Ids:
    return _ids.get({})


def of_error(error: BaseException) -> Ids:
    """A job that serves many rows puts the ids of the one that failed on the error."""
    return getattr(error, "log_ids", {})


def of_request(request: HttpRequest) -> Ids:
    found = {f"{kind}_id": int(pk) for kind, pk in _IN_A_PATH.findall(request.path_info)}
    return {
        "request_id": request.META.get(_REQUEST_ID, ""),
        "method": str(request.method)[:10],
        "route": route(request),
        **found,
    }


def route(request: HttpRequest) -> str:
    """The pattern that matched. The path itself can hold an invitation's or a reset's token."""
    if request.resolver_match is None:
        return "(no route)"
    return "/" + re.sub(r"[\^$\\]", "", _GROUP.sub(r"\1", request.resolver_match.route))
