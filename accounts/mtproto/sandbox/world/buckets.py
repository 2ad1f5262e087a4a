"""Token buckets, each kept as the one moment at which it will be full again."""

from collections.abc import Hashable
from typing import NamedTuple

_SWEEP_ABOVE = 20_000
_ROUNDING = 1e-3  # of Unix times that are added up as floats


class Rate(NamedTuple):
    per_second: float
    burst: int


class Buckets:
    def __init__(self) -> None:
        self._full_at: dict[Hashable, float] = {}
        self._sweep_above = _SWEEP_ABOVE

    def wait(self, name: Hashable, rate: Rate, now: float) -> float:
        """Seconds until the bucket holds a token; 0 if it does."""
        wait = self._full_at.get(name, now) - now - (rate.burst - 1) / rate.per_second
        return wait if wait > _ROUNDING else 0

    def take(self, name: Hashable, rate: Rate, now: float, tokens: int = 1) -> None:
        self._full_at[name] = max(self._full_at.get(name, now), now) + tokens / rate.per_second
        if len(self._full_at) > self._sweep_above:
            self._full_at = {name: at for name, at in self._full_at.items() if at > now}
            self._sweep_above = _SWEEP_ABOVE + 2 * len(self._full_at)
