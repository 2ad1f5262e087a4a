"""Buttons that do something to one row."""

import secrets
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Model
from django.http import HttpRequest, HttpResponseNotAllowed
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django_stubs_ext import StrOrPromise
from redis import RedisError

from accounts.workspaces import shared_redis, sql
from accounts.workspaces.console.display import url_of
from accounts.workspaces.console.forms import Answer, attempt, bound, respond
from accounts.workspaces.console.pages import F, always, declaring, render

_REMEMBERED_SECONDS = 600


@dataclass(frozen=True)
class Verb:
    title: StrOrPromise
    role: str | None
    icon: str
    tone: str
    when: Callable[[Any], bool]
    confirm: StrOrPromise | Callable[[Any], StrOrPromise]
    form: Callable[..., forms.BaseForm] | None
    form_options: Callable[[Any], dict[str, Any]] | None
    atomic: bool

    @property
    def asks(self) -> bool:
        return bool(self.confirm or self.form)

    def serve(
        self, request: HttpRequest, find: Callable[[], Model], act: Callable[..., Answer]
    ) -> HttpResponseBase:
        row = find()
        back = url_of(row)
        if request.method != "POST" and not self.asks:
            return HttpResponseNotAllowed(["POST"])
        if not self.when(row):
            return self._too_late(request, back)
        options = self.form_options(row) if self.form_options else {}
        form = bound(request, self.form, **options) if self.form else None
        if request.method == "POST" and (form is None or form.is_valid()):
            if not _first_press(request):
                return redirect(back)
            with attempt(request, form, atomic=self.atomic) as outcome:
                _take_turns(row)
                row = find()
                if not self.when(row):
                    return self._too_late(request, back)
                answer = act(request, row, form) if form else act(request, row)
            if outcome.ok:
                return respond(request, answer, back)
            if form is None:
                return redirect(back)
        return self._ask(request, row, form)

    def _ask(
        self, request: HttpRequest, row: Model, form: forms.BaseForm | None
    ) -> HttpResponseBase:
        context = {
            "form": form,
            "intro": self.confirm(row) if callable(self.confirm) else self.confirm,
            "submit": self.title,
            "tone": self.tone,
            "back": url_of(row),
            "press": new_press(),
        }
        return render(request, "console/form.html", context)

    def _too_late(self, request: HttpRequest, back: str) -> HttpResponseBase:
        text = _("“%(verb)s” does not apply any more. This page shows the present state.")
        messages.warning(request, text % {"verb": self.title})
        return redirect(back)


def verb(
    title: StrOrPromise,
    *,
    role: str | None = None,
    icon: str = "",
    tone: str = "",
    when: Callable[[Any], bool] = always,
    confirm: StrOrPromise | Callable[[Any], StrOrPromise] = "",
    form: Callable[..., forms.BaseForm] | None = None,
    form_options: Callable[[Any], dict[str, Any]] | None = None,
    atomic: bool = True,
) -> Callable[[F], F]:
    """The role defaults to the model's `change_role`. `tone` is `primary` or `danger`.

    `form_options` gives the form's arguments for a row, such as `initial`.
    """
    return declaring(Verb(title, role, icon, tone, when, confirm, form, form_options, atomic))


def deleting(
    confirm: StrOrPromise, *, when: Callable[[Any], bool] = always
) -> Callable[[Callable[[Any, HttpRequest, Any], None]], Callable[..., Answer]]:
    """The verb for a method that deletes its row. With the row's page gone, the list follows."""

    def declare(delete: Callable[[Any, HttpRequest, Any], None]) -> Callable[..., Answer]:
        @verb(gettext_lazy("Delete"), icon="delete", tone="danger", when=when, confirm=confirm)
        def deleted(pages: Any, request: HttpRequest, row: Model) -> Answer:
            told = _("“%(name)s” has been deleted.") % {"name": row}
            delete(pages, request, row)
            return respond(request, told, pages.list_url())

        return deleted

    return declare


def new_press() -> str:
    """Names one showing of a button, so that pressing it twice acts once."""
    return secrets.token_hex(16)


def _first_press(request: HttpRequest) -> bool:
    press = request.POST.get("press", "")[:32]
    if press:
        # Without Redis, the row's lock and state still stop a repeated change.
        with suppress(RedisError):
            key = f"pregon:press:{request.path}:{press}"
            return bool(shared_redis.client().set(key, 1, nx=True, ex=_REMEMBERED_SECONDS))
    return True


def _take_turns(row: Model) -> None:
    # An advisory lock leaves the order of row locks to the operation.
    key = f"verb:{row._meta.label}:{row.pk}"
    sql.rows("SELECT pg_advisory_xact_lock(hashtextextended(%(key)s, 0))", {"key": key})
