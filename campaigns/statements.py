"""What hand-written statements on large tables share."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from django.db import transaction

from accounts.workspaces import sql

_AS_USUAL = sql.BY_INDEX.replace("= off", "TO DEFAULT")


def array(values: Sequence[object]) -> str:
    """A PostgreSQL array of numbers, nulls or plain words. Many times quicker than adapting one."""
    return f"{{{json.dumps(values)[1:-1]}}}"


@contextmanager
def by_index() -> Iterator[None]:
    """After an import the statistics call big tables empty, and each window would scan them."""
    with transaction.atomic():
        sql.run(sql.BY_INDEX)
        yield
        sql.run(_AS_USUAL)
