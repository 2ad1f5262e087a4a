"""Connects a bot, has people subscribe, sends them a campaign, and checks what arrived."""

from collections import Counter
from itertools import cycle
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from config.demo import bots
from config.demo.bots import Bot
from config.demo.clients import DemoError, Stack, wait_until

SUBSCRIBERS = 300
PEOPLE = range(7_000_000_001, 7_000_000_001 + SUBSCRIBERS)

_NAMES = [
    ("Inés", "es"),
    ("Tom", "en"),
    ("Mei", "en"),
    ("Олег", "ru"),
    ("Amara", "en"),
    ("Joaquín", "es"),
    ("Priya", "en"),
    ("Lukas", "de"),
    ("Carmen", "es"),
    ("Noor", "en"),
    ("Giulia", "it"),
]
_TEXT = "Hi {{ first_name }}! Our winter menu starts on Friday."
_AGAIN = "Hi {{ first_name }}! Menu number %d starts on Friday."


def run(stack: Stack) -> None:
    console = Console(highlight=False)
    bot = bots.find(stack) or bots.connect(stack)
    console.print(f"Connected @{bot.username}. {SUBSCRIBERS} people subscribe with /start.")
    people = _subscribe(stack, bot)
    excused = len(_violations(stack, bot)) if bot.reused else 0
    name, text, audience = "Winter menu", _TEXT, {"account": bot.account}
    if bot.reused:
        # Nobody is to get the same words twice, and the bot has other subscribers by now.
        number = 1 + max((each["id"] for each in stack.api.every("campaigns/")), default=0)
        name, text = f"Menu number {number}", _AGAIN % number
    named = {"telegram_ids": list(PEOPLE)} if bot.reused else {}
    campaign = stack.api.post(
        "campaigns/", name=name, message={"text": text}, audience=audience | named
    )
    _show_progress(stack, campaign["id"], console)
    _check(bot, people, text)
    if kinds := sorted(set(_violations(stack, bot)[excused:])):
        raise DemoError(f"The sandbox saw violations: {', '.join(kinds)}.")
    console.print(f"The sandbox got all {SUBSCRIBERS} messages once each, with no violation.")


def _subscribe(stack: Stack, bot: Bot) -> list[dict[str, Any]]:
    people = [
        {"id": person_id, "first_name": name, "language_code": language}
        for person_id, (name, language) in zip(PEOPLE, cycle(_NAMES), strict=False)
    ]
    stack.sandbox.post("people", people=people)
    known = stack.api.every("contacts/", account=bot.account, status="subscribed")
    if new := sorted(set(PEOPLE) - {contact["telegram_id"] for contact in known}):
        wanted = len(bot.sent()) + len(new)
        bot.hear(new, "/start")
        wait_until(lambda: len(bot.sent()) >= wanted, "the subscribers")
    return people


def _show_progress(stack: Stack, campaign_id: int, console: Console) -> None:
    columns = ("Sending", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=console) as progress:
        bar = progress.add_task("", total=SUBSCRIBERS)

        def done() -> bool:
            campaign = stack.api.get(f"campaigns/{campaign_id}/")
            progress.update(bar, completed=campaign["counts"]["sent"])
            return bool(campaign["status"] == "done")

        wait_until(done, "the campaign")


def _check(bot: Bot, people: list[dict[str, Any]], text: str) -> None:
    got = Counter((message["to"], message["text"]) for message in bot.sent())
    wanted = [(p["id"], text.replace("{{ first_name }}", p["first_name"])) for p in people]
    if wrong := sum(got[each] != 1 for each in wanted):
        raise DemoError(f"{wrong} of {SUBSCRIBERS} people did not get the message exactly once.")


def _violations(stack: Stack, bot: Bot) -> list[str]:
    violations = stack.sandbox.get("violations")["violations"]
    return [each["kind"] for each in violations if each["account"] == bot.id]
