"""Connects a bot, has people subscribe, sends them a campaign, and checks what arrived."""

from collections import Counter
from itertools import cycle
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from config.demo.clients import DemoError, Stack, wait_until

SUBSCRIBERS = 300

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


def run(stack: Stack) -> None:
    console = Console(highlight=False)
    bot = stack.sandbox.post("bots")
    account = stack.api.post("accounts/", bot_token=bot["token"])["id"]
    wait_until(lambda: stack.api.get(f"accounts/{account}/")["status"] == "active", "the login")
    console.print(f"Connected @{bot['username']}. {SUBSCRIBERS} people now send it /start.")
    people = _subscribe(stack, bot["id"])
    campaign = stack.api.post(
        "campaigns/", name="Winter menu", message={"text": _TEXT}, audience={"account": account}
    )
    _show_progress(stack, campaign["id"], console)
    _check(stack, bot["id"], people)
    console.print(f"The sandbox got all {SUBSCRIBERS} messages once each, with no violation.")


def _subscribe(stack: Stack, bot_id: int) -> list[dict[str, Any]]:
    ids = range(7_000_000_001, 7_000_000_001 + SUBSCRIBERS)
    people = [
        {"id": person_id, "first_name": name, "language_code": language}
        for person_id, (name, language) in zip(ids, cycle(_NAMES), strict=False)
    ]
    stack.sandbox.post("people", people=people)
    stack.sandbox.post("say", **{"from": list(ids), "to": bot_id, "text": "/start"})

    def all_welcomed() -> bool:
        return len(stack.sandbox.get("messages", **{"from": bot_id})["messages"]) >= SUBSCRIBERS

    wait_until(all_welcomed, "the subscribers")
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


def _check(stack: Stack, bot_id: int, people: list[dict[str, Any]]) -> None:
    arrived = stack.sandbox.get("messages", **{"from": bot_id})["messages"]
    got = Counter((message["to"], message["text"]) for message in arrived)
    wanted = [(p["id"], _TEXT.replace("{{ first_name }}", p["first_name"])) for p in people]
    if wrong := sum(got[each] != 1 for each in wanted):
        raise DemoError(f"{wrong} of {SUBSCRIBERS} people did not get the message exactly once.")
    violations = stack.sandbox.get("violations")["violations"]
    if kinds := sorted({each["kind"] for each in violations if each["account"] == bot_id}):
        raise DemoError(f"The sandbox saw violations: {', '.join(kinds)}.")
