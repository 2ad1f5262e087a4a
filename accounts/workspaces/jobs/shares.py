"""Keeps one workspace's background jobs from taking every thread of a worker, or its processor.

Its further jobs wait in a line of its own, and are woken in order. So however many it has, another
workspace's job finds a free thread. The line is only in memory: sweeps replace what it loses.
"""

import math
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from accounts.workspaces.jobs import worker_threads
from accounts.workspaces.quota import neighbours

#: How long a woken job's place is kept for it. Another worker may have taken the job.
_KEPT_SECONDS = 2
_LONGEST_REST = 20


class Deferred(Exception):
    """The job is in its workspace's line, and will be woken again."""


@dataclass(eq=False)
class _Place:
    label: str
    heavy: str
    wake: Callable[[], None]
    #: When it loses its place. A job that is running never does.
    until: float = math.inf
    #: It has ended and freed its thread, but the next of its heavy kind may not begin yet.
    resting: bool = False


@dataclass
class _Line:
    placed: list[_Place] = field(default_factory=list)
    waiting: dict[str, _Place] = field(default_factory=dict)

    def enter(self, job: _Place, most: float) -> bool:
        kept = [each for each in self.placed if each.label == job.label and each.until < math.inf]
        if kept:
            self.placed.remove(kept[0])
        elif not self._has_room(job, most):
            self.waiting.setdefault(job.label, job)
            return False
        self.placed.append(job)
        return True

    def leave(self, job: _Place | None, most: float) -> list[_Place]:
        """Those to be woken now."""
        now, woken = time.monotonic(), []
        self.placed = [each for each in self.placed if each is not job and each.until > now]
        for each in list(self.waiting.values()):
            if self._has_room(each, most):
                each.until = now + _KEPT_SECONDS
                self.placed.append(self.waiting.pop(each.label))
                woken.append(each)
        return woken

    def _has_room(self, job: _Place, most: float) -> bool:
        second_heavy = job.heavy and any(each.heavy == job.heavy for each in self.placed)
        return sum(not each.resting for each in self.placed) < most and not second_heavy


_lines: defaultdict[int, _Line] = defaultdict(_Line)
_lock = threading.Lock()


@contextmanager
def thread(
    workspace_id: int, label: str, wake: Callable[[], None], *, heavy: str
) -> Iterator[None]:
    if worker_threads.total is None:
        yield
        return
    job, most = _Place(label, heavy, wake), max(1, worker_threads.total - 1)
    with _lock:
        admitted = _lines[workspace_id].enter(job, most)

    def leave(leaving: _Place | None) -> None:
        with _lock:
            woken = _lines[workspace_id].leave(leaving, most)
        for each in woken:
            each.wake()

    try:
        if not admitted:
            raise Deferred
        began = time.monotonic()
        yield
        worked = time.monotonic() - began
        if heavy and (rest := neighbours.rest_after(workspace_id, heavy, worked, _LONGEST_REST)):
            timer = threading.Timer(rest, leave, [job])
            timer.daemon = job.resting = True
            timer.start()
    finally:
        leave(job if admitted and not job.resting else None)
