"""Prints the manual's settings page."""

from importlib import import_module
from itertools import groupby

from config.settings import env

_INTRODUCTION = """\
# Settings

Pregon reads these from the environment. `pregon up` sets the ones that it needs itself, and passes
on any other; the [local stack](local-stack.md) has a few more of its own. A flag is `1` or `0`.
"""


def page() -> str:
    parts = [_INTRODUCTION]
    for module, variables in groupby(env.VARIABLES, lambda variable: variable.module):
        subject = (import_module(module).__doc__ or "").splitlines()[0].rstrip(".")
        rows = "".join(
            f"| `{each.name}` | {each.default and f'`{each.default}`'} | {each.meaning} |\n"
            for each in variables
        )
        parts.append(f"## {subject}\n\n| variable | default | meaning |\n|---|---|---|\n{rows}")
    return "\n".join(parts)


if __name__ == "__main__":
    print(page(), end="")
