"""Pages by cursor: each starts after the last row of the one before, however far in."""

from typing import Any

from django.core import signing
from django.db.models import Q
from django.utils.translation import gettext as _
from rest_framework.pagination import BasePagination
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from accounts.workspaces.errors import Refusal
from accounts.workspaces.rest.fields import whole_number

DEFAULT_SIZE = 100
MAX_SIZE = 1000


class CursorPaging(BasePagination):
    """Follows the view's `ordering`: columns that are never null, of which the last is unique."""

    next_url: str | None = None

    def paginate_queryset(self, queryset: Any, request: Request, view: Any = None) -> list[Any]:
        size, ordering = _size(request), view.ordering
        salt = f"{queryset.model._meta.label}:{','.join(ordering)}"
        if cursor := request.query_params.get("cursor"):
            queryset = queryset.filter(_after(ordering, _position(cursor, salt)))
        rows = list(queryset.order_by(*ordering)[: size + 1])
        if len(rows) > size:
            position = [str(getattr(rows[size - 1], name.lstrip("-"))) for name in ordering]
            cursor = signing.Signer(salt=salt, sep=".").sign_object(position)
            self.next_url = replace_query_param(request.build_absolute_uri(), "cursor", cursor)
        return rows[:size]

    def get_paginated_response(self, data: Any) -> Response:
        return Response({"next": self.next_url, "results": data})

    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        following = {"type": "string", "format": "uri", "nullable": True}
        return {
            "type": "object",
            "required": ["next", "results"],
            "properties": {"next": following, "results": schema},
        }

    def get_schema_operation_parameters(self, view: Any) -> list[dict[str, Any]]:
        size = {"type": "integer", "minimum": 1, "maximum": MAX_SIZE, "default": DEFAULT_SIZE}
        return [
            {"name": "cursor", "in": "query", "required": False, "schema": {"type": "string"}},
            {"name": "page_size", "in": "query", "required": False, "schema": size},
        ]


def _size(request: Request) -> int:
    size = whole_number(request.query_params.get("page_size") or DEFAULT_SIZE)
    if size is None or not 1 <= size <= MAX_SIZE:
        detail = _("Give a whole number from 1 to %(most)d.") % {"most": MAX_SIZE}
        raise Refusal(detail, field="page_size")
    return size


def _position(cursor: str, salt: str) -> list[str]:
    try:
        return list(signing.Signer(salt=salt, sep=".").unsign_object(cursor))
    except signing.BadSignature:
        detail = _("This list gave no such cursor. Follow the address in 'next'.")
        raise Refusal(detail, code="invalid_cursor", field="cursor") from None


def _after(ordering: tuple[str, ...], position: list[str]) -> Q:
    name, beyond = ordering[0].lstrip("-"), "lt" if ordering[0].startswith("-") else "gt"
    past = Q((f"{name}__{beyond}", position[0]))
    if len(ordering) == 1:
        return past
    # The first condition is implied by the second, but only it lets an index start at the cursor.
    return Q((f"{name}__{beyond}e", position[0])) & (past | _after(ordering[1:], position[1:]))
