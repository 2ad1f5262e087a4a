"""The cards of an overview page. A higher app may add its own to a lower app's."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.db.models import Model
from django.http import HttpRequest
from django.template.loader import render_to_string
from django_stubs_ext import StrOrPromise

from accounts.workspaces.console.pages import F, declaring

Source = Callable[[HttpRequest, Any], Any]


@dataclass(frozen=True)
class Panel:
    title: StrOrPromise
    template: str
    every: int
    role: str | None
    order: int
    wide: bool

    def body(self, request: HttpRequest, row: Model, source: Source) -> str:
        content = source(request, row)
        if content is None:
            return ""
        if self.template:
            return render_to_string(self.template, {"object": row, **content}, request)
        return render_to_string(content.template, {"content": content})


ADDED: defaultdict[type[Model], dict[str, tuple[Panel, Source]]] = defaultdict(dict)


def panel(
    title: StrOrPromise,
    template: str = "",
    *,
    every: int = 0,
    role: str | None = None,
    order: int = 50,
    wide: bool = True,
) -> Callable[[F], F]:
    """`every` is the seconds between refreshes. Panels that are not `wide` sit two abreast."""
    return declaring(Panel(title, template, every, role, order, wide))


def panel_on(
    model: type[Model],
    title: StrOrPromise,
    template: str = "",
    *,
    every: int = 0,
    role: str | None = None,
    order: int = 50,
    wide: bool = True,
) -> Callable[[F], F]:
    def register(source: F) -> F:
        ADDED[model][source.__name__] = Panel(title, template, every, role, order, wide), source
        return source

    return register
