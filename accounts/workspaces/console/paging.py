"""Lists that stay quick on tables of millions."""

from typing import Any

from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.utils.functional import cached_property

from accounts.workspaces.console.display import number

MOST_COUNTED = 10_000


def bounded_count(rows: QuerySet[Any], most: int = MOST_COUNTED) -> int:
    """The number of rows, or `most` where there are at least that many."""
    return rows.order_by().values("pk")[:most].count()


def at_least(count: int) -> str:
    """A `bounded_count` as it is shown."""
    return number(count) + ("+" if count >= MOST_COUNTED else "")


class BoundedPaginator(Paginator):  # type: ignore[type-arg]
    template_name = "console/pagination.html"

    @cached_property
    def count(self) -> int:
        rows = self.object_list
        return bounded_count(rows) if isinstance(rows, QuerySet) else len(rows)

    @property
    def cut_short(self) -> bool:
        return self.count >= MOST_COUNTED
