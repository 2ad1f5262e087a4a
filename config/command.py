"""The `pregon` command. `up`, `demo` and `run` need no settings; the rest are Django's."""

import argparse
import os
import signal
import sys
from collections.abc import MutableMapping
from pathlib import Path

from config.stack import procfile
from config.stack.errors import StackError
from config.stack.home import Home

_APP_PACKAGES = ("accounts", "campaigns", "config", "messaging", "observability", "warming")
_OWN_WORDS = ("up", "demo", "run", "-h", "--help", "--version")


def main() -> None:
    arguments = sys.argv[1:] or ["--help"]
    try:
        if arguments[0] in _OWN_WORDS:
            sys.exit(_run_stack(_parser().parse_args(arguments)))
        _run_django(arguments)
    except StackError as error:
        sys.exit(f"pregon: {error}")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="pregon",
        description="Telegram campaigns, posts and messages, sent once each to people who asked.",
        epilog=f"Other commands: {', '.join(_management_commands())}, and Django's own, which "
        "`pregon help` lists. They use DATABASE_URL if it is set, and otherwise the data of "
        "`pregon up`, which lives in PREGON_HOME.",
    )
    parser.add_argument("--version", action="version", version=_version())
    commands = parser.add_subparsers(dest="command", required=True)
    demo = commands.add_parser("demo", help="send a sample campaign to the sandbox")
    demo.add_argument(
        "--exit", action="store_true", help="then stop, with status 0 if each message arrived once"
    )
    up = commands.add_parser("up", help="run every process on this machine until interrupted")
    up.add_argument("--sandbox", action="store_true", help="use the sandbox instead of Telegram")
    up.add_argument(
        "--scale",
        action="append",
        default=[],
        type=_copies,
        metavar="NAME=N",
        help="run N copies of a Procfile process, or leave it out with 0; may be repeated",
    )
    run = commands.add_parser("run", help="run one Procfile process, as production does")
    run.add_argument("process", choices=procfile.commands())
    return parser


def _version() -> str:
    from importlib.metadata import PackageNotFoundError, version

    try:
        return f"pregon {version('pregon')}"
    except PackageNotFoundError:
        return "pregon, not installed"


def _management_commands() -> list[str]:
    """Read from the files, so that help needs no settings."""
    root = Path(__file__).resolve().parents[1]
    return sorted(
        path.stem
        for package in _APP_PACKAGES
        for path in (root / package).glob("**/management/commands/[!_]*.py")
    )


def _copies(text: str) -> tuple[str, int]:
    name, _, number = text.partition("=")
    try:
        return name, int(number)
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected NAME=N, as in normal=2, not {text!r}") from None


def _run_stack(options: argparse.Namespace) -> int:
    if options.command == "run":
        procfile.become(options.process)
    from config.stack import foreground

    home = Home.from_environment()
    if options.command == "demo":
        return foreground.demo(home, then_exit=options.exit)
    return foreground.up(home, sandbox=options.sandbox, copies=dict(options.scale))


def _run_django(arguments: list[str]) -> None:
    from django.conf import settings
    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import execute_from_command_line
    from django.db import OperationalError

    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
    no_database = adopt_home(Home.from_environment(), os.environ)
    try:
        if no_database:
            # A pool would keep trying, and hold the explanation back for seconds.
            settings.DATABASES["default"]["OPTIONS"].pop("pool", None)
        execute_from_command_line(["pregon", *arguments])
    except (ImproperlyConfigured, OperationalError) as error:
        if "--traceback" in arguments:
            raise
        if no_database and isinstance(error, OperationalError):
            raise StackError(no_database) from error
        raise StackError(str(error)) from error


def adopt_home(home: Home, environment: MutableMapping[str, str]) -> str | None:
    """Take on the home's environment. Where no database will answer, return what to say."""
    given = environment.get("DATABASE_URL")
    state = home.last_used()
    saved = state.saved_environment() if state else {}
    if not state or (given and given != saved["DATABASE_URL"]):
        return None if given else "No database is set up. Run `pregon up`, or set DATABASE_URL."
    for name, value in saved.items():
        environment[name] = environment.get(name) or value
    if given or home.is_running():
        return None
    return f"The database of {home.path} is not running. Start it with `{state.up_command}`."
