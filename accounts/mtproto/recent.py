"""A set that stays small however long a connection lives."""

from collections.abc import Hashable


class Recent:
    """Holds at least the last `size` items added, and at most twice as many."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._newer: set[Hashable] = set()
        self._older: set[Hashable] = set()

    def add(self, item: Hashable) -> None:
        if len(self._newer) >= self._size:
            self._older, self._newer = self._newer, set()
        self._newer.add(item)

    def __contains__(self, item: Hashable) -> bool:
        return item in self._newer or item in self._older
