"""Runs a short storm with a bug planted, and expects the checker to name it."""

from dataclasses import replace

from benchmarks.chaos.storm import Storm, stack_for

CAUGHT_AS = {"fresh_random_id": "people who got a message twice", "no_lease": "violations"}


def are_caught(plan):
    short = replace(plan, deliveries=200, faults=6, bots=2, subscribers=100, patience=60)
    return all([_is_caught(short, bug) for bug in CAUGHT_AS])  # noqa: C419  Run them all.


def _is_caught(plan, bug):
    with stack_for(plan, bug) as stack:
        report = Storm(stack, plan).run(only=["cut_connections", "drop_answers"])
    found = {check: len(wrong) for check, wrong in report.wrong.items()}
    print(f"With {bug} planted, the checker found: {found or 'nothing'}")
    return CAUGHT_AS[bug] in found
