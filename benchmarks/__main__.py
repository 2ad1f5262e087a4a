"""`make bench`, or with `ARGS="sending --scale 0.1"` a part of it at a smaller size."""

import argparse
import os
import pkgutil
import platform
import sys
from importlib import import_module
from pathlib import Path

import psutil

from benchmarks.harness import MISSED, Bench


def suites():
    names = (module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)]))
    modules = (import_module(f"benchmarks.{name}") for name in names if name != "__main__")
    return {each.__name__.partition(".")[2]: each for each in modules if hasattr(each, "run")}


def main():
    known = suites()
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(known)}; default: all")
    parser.add_argument("--scale", type=float, default=1, help="shrinks every size")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    if unknown := set(options.suites) - set(known):
        parser.error(f"no such suite: {', '.join(sorted(unknown))}")

    memory = psutil.virtual_memory().total / 2**30
    print(f"{os.cpu_count()} cores, {memory:.0f} GiB, Python {platform.python_version()}")
    bench = Bench(options.scale, options.repeats)
    for name in options.suites or known:
        print(f"{name}: {known[name].__doc__.splitlines()[0]}", flush=True)
        known[name].run(bench)
    print("\n| work | measured | target | |\n|---|---|---|---|")
    for row in bench.rows:
        print(f"| {' | '.join(row)} |")
    if missed := [work for work, *_, verdict in bench.rows if verdict == MISSED]:
        sys.exit(f"Missed: {'; '.join(missed)}")


if __name__ == "__main__":
    main()
