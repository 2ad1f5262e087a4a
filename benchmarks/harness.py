"""What every benchmark shares. A module has `run(bench)`, and reports through `bench.row`."""

import statistics
from contextlib import contextmanager

import psutil

from tests.support.stack import Stack

#: Takes Pregon's own pace off. The sandbox's limits have a switch of their own.
UNPACED = {"PREGON_SANDBOX_BOT_RATE": 1_000_000}
MISSED = "MISSED"


class Bench:
    def __init__(self, scale, repeats):
        self.scale, self.repeats = scale, repeats
        self.rows = []

    def size(self, full):
        """`full`, shrunk by `--scale`."""
        return max(1, round(full * self.scale))

    @contextmanager
    def stack(self, *, limits=False, latency_ms=0, env=None, **options):
        """The real stack, with fsync on. Without `limits`, neither side paces a bot."""
        with Stack(env=({} if limits else UNPACED) | (env or {}), **options) as stack:
            stack.sandbox.put("/settings", {"enforce_limits": limits, "latency_ms": latency_ms})
            yield stack

    def row(self, work, measured, target="", met=None):
        """`met` is None for a figure that has no target, such as a baseline."""
        self.rows.append((work, measured, target, {True: "met", False: MISSED, None: ""}[met]))
        print("  " + " | ".join(filter(None, self.rows[-1])), flush=True)


def spread(values, unit="", digits=0):
    """The median, with the least and the most."""
    low, middle, high = (
        f"{value:,.{digits}f}" for value in (min(values), statistics.median(values), max(values))
    )
    return f"{middle}{unit} ({low} to {high})" if len(values) > 1 else f"{middle}{unit}"


def p95(values):
    return statistics.quantiles(values, n=20, method="inclusive")[-1]


def processes(stack, name):
    """Those of one Procfile entry, or of `postgres`, `redis` or `sandbox`, with their children."""
    parents = [psutil.Process(pid) for pid in stack.pids(name)]
    return [each for parent in parents for each in (parent, *parent.children(recursive=True))]


def megabytes(stack, name):
    """Resident memory, with pages that processes share divided among them where that is known."""
    total = 0
    for process in processes(stack, name):
        try:
            memory = process.memory_full_info()
        except (psutil.NoSuchProcess, psutil.AccessDenied):
            continue
        total += getattr(memory, "pss", memory.rss)
    return total / 1e6


def cpu_seconds(stack, name):
    total = 0
    for process in processes(stack, name):
        try:
            total += sum(process.cpu_times()[:4])
        except psutil.NoSuchProcess:
            continue
    return total
