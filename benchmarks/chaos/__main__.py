"""`make chaos`, or with `ARGS="storm --seed 7"` one part of it."""

import argparse
import sys

from benchmarks.chaos import corrections, flows, plants
from benchmarks.chaos.storm import Plan, Storm, stack_for


def storm(plan):
    with stack_for(plan) as stack:
        report = Storm(stack, plan, say=lambda line: print(line, flush=True)).run()
        if report.wrong:
            print(stack.logs())
    deliveries, faults = report.states.total(), report.faults.total()
    print(f"\nSeed {plan.seed}: {deliveries:,} deliveries, {faults} faults, {report.seconds:.0f} s")
    print(f"  {report.under_faults:,} messages arrived before the last fault")
    print(f"  {dict(report.states)}\n  {dict(report.faults)}")
    for check, found in report.findings.items():
        print(f"{len(found):6} {check}", *(f"\n         {each}" for each in found[:5]))
    return not report.wrong


PARTS = {
    "storm": storm,
    "plants": plants.are_caught,
    "corrections": corrections.survive,
    "flows": flows.survive,
}


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.chaos", description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; default: all")
    for name, default in vars(Plan()).items():
        parser.add_argument(f"--{name.replace('_', '-')}", type=type(default), default=default)
    options = vars(parser.parse_args())
    parts = options.pop("parts") or list(PARTS)
    if unknown := set(parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    passed = {part: PARTS[part](Plan(**options)) for part in parts}
    print(*(f"{part}: {'passed' if ok else 'FAILED'}" for part, ok in passed.items()), sep="\n")
    return not all(passed.values())


if __name__ == "__main__":
    sys.exit(main())
