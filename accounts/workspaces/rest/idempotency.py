"""`Idempotency-Key`: an answer is stored in the transaction that made it, and replayed.

A request that failed changed nothing, so it is not stored and its key stays free.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.db.models import Q
from django.http import HttpResponse, QueryDict
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _
from rest_framework.request import Request

from accounts.workspaces import sql
from accounts.workspaces.errors import Conflict, Refusal
from accounts.workspaces.rest import sealing
from accounts.workspaces.rest.fields import MAX_ID
from accounts.workspaces.rest.models import StoredAnswer

HEADER = "Idempotency-Key"
MAX_KEY_LENGTH = 255
KEPT_FOR = timedelta(hours=25)

_REPLAYED_HEADERS = ("Content-Type", "Location")
_LONGEST_WAIT = timedelta(seconds=60)
_PRUNED_AT_ONCE = 20_000


class KeyReused(Refusal):
    status = 422


class AnswerGone(Refusal):
    status = 410


@dataclass(frozen=True)
class Attempt:
    """Both hashes stand in for text that may hold a secret or name a person."""

    workspace_id: int
    key: str
    fingerprint: str


def attempt_of(request: Request, workspace_id: int, *, caller: str) -> Attempt | None:
    """An answer is replayed only to the same `caller`."""
    key = request.headers.get(HEADER)
    if key is None or request.method != "POST":
        return None
    if not 0 < len(key) <= MAX_KEY_LENGTH:
        detail = _("Give from 1 to %(most)d characters.") % {"most": MAX_KEY_LENGTH}
        raise Refusal(detail, field=HEADER)
    content = json.dumps([caller, request.get_full_path(), _content(request.data)], sort_keys=True)
    return Attempt(
        workspace_id,
        hashlib.sha256(json.dumps([workspace_id, key]).encode()).hexdigest(),
        _keyed_hash(content),
    )


def _content(data: Any) -> Any:
    """The same for every spelling of one body: key order, spacing and multipart boundary aside."""
    if not isinstance(data, QueryDict):
        return data
    return {name: [_part(value) for value in values] for name, values in data.lists()}


def _part(value: object) -> object:
    if not isinstance(value, UploadedFile):
        return value
    digest = hashlib.sha256()
    for chunk in value.chunks():
        digest.update(chunk)
    value.seek(0)
    return [value.name, digest.hexdigest()]


def begin(attempt: Attempt) -> HttpResponse | None:
    """Holds the key until the transaction ends. Returns the earlier answer, if there is one."""
    lock = {"id": int(attempt.key[:15], 16) + 2**62}
    held = sql.rows("SELECT pg_try_advisory_xact_lock(%(id)s::bigint)", lock)[0][0]
    stored = StoredAnswer.objects.filter(key=attempt.key).first()
    running = not held if stored is None else _still_running(stored)
    if running:
        detail = _("A request with this key is still running. Repeat this one in a moment.")
        raise Conflict(detail, code="idempotency_key_in_use", field=HEADER)
    return _replay(stored, attempt) if stored else None


def _still_running(stored: StoredAnswer) -> bool:
    return stored.running_until is not None and timezone.now() < stored.running_until


def _replay(stored: StoredAnswer, attempt: Attempt) -> HttpResponse:
    if stored.fingerprint != attempt.fingerprint:
        detail = _("This key was used for a different request. Give each request its own.")
        raise KeyReused(detail, code="idempotency_key_reused", field=HEADER)
    try:
        body = sealing.unseal(stored.sealed_body, stored.key) if stored.sealed_body else None
    except sealing.Unreadable:
        body = None
    if body is None:
        detail = _("This request was carried out, but its answer has since been erased.")
        raise AnswerGone(detail, code="answer_erased", field=HEADER)
    headers = {**stored.headers, "Idempotent-Replayed": "true"}
    return HttpResponse(body, status=stored.status, headers=headers)


def release(attempt: Attempt) -> None:
    StoredAnswer.objects.filter(key=attempt.key).delete()


def store(
    attempt: Attempt, response: HttpResponse, contact_ids: set[int], *, final: bool = True
) -> None:
    data = getattr(response, "data", None)
    StoredAnswer.objects.create(
        workspace_id=attempt.workspace_id,
        key=attempt.key,
        fingerprint=attempt.fingerprint,
        running_until=None if final else timezone.now() + _LONGEST_WAIT,
        status=response.status_code,
        headers={name: response[name] for name in _REPLAYED_HEADERS if name in response},
        sealed_body=sealing.seal(response.content, attempt.key),
        contact_ids=list({*contact_ids, *_ids_under(("contact", "contact_id", "contacts"), data)}),
        telegram_ids=list(set(_ids_under(("telegram_id", "telegram_ids"), data))),
        external_ids=_digests(_values_under(("external_id",), data)),
    )


def _digests(external_ids: Iterable[object]) -> list[str]:
    given = {each for each in external_ids if each and isinstance(each, str)}
    return [_keyed_hash(each) for each in given]


def _keyed_hash(text: str) -> str:
    return salted_hmac("pregon.idempotency", text, algorithm="sha256").hexdigest()


def _ids_under(names: tuple[str, ...], data: Any) -> Iterator[int]:
    values = _values_under(names, data)
    return (each for each in values if type(each) is int and abs(each) <= MAX_ID)


def _values_under(names: tuple[str, ...], value: Any, *, named: bool = False) -> Iterator[Any]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _values_under(names, inner, named=name in names or (named and name == "id"))
    elif isinstance(value, list):
        for inner in value:
            yield from _values_under(names, inner, named=named)
    elif named:
        yield value


def forget_contact(
    workspace_id: int, contact_id: int, telegram_id: int | None, external_ids: Iterable[str] = ()
) -> None:
    """Erase the answers about a person. Their keys stay used, so a late repeat does nothing."""
    about = Q(contact_ids__contains=[contact_id]) | Q(external_ids__overlap=_digests(external_ids))
    if telegram_id is not None:
        about |= Q(telegram_ids__contains=[telegram_id])
    answers = StoredAnswer._base_manager.filter(about, workspace_id=workspace_id)
    answers.update(sealed_body=None, headers={}, contact_ids=[], telegram_ids=[], external_ids=[])


def prune() -> bool:
    """Whether more may be left."""
    old = StoredAnswer.objects.filter(created_at__lt=timezone.now() - KEPT_FOR)
    deleted, _kinds = StoredAnswer.objects.filter(pk__in=old[:_PRUNED_AT_ONCE]).delete()
    return deleted == _PRUNED_AT_ONCE
