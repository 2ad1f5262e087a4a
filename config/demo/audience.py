"""Fields, topics, an import, a segment, a channel and a group."""

import csv
import io
from dataclasses import dataclass

from config.demo.bots import Bot
from config.demo.clients import DemoError, Stack, wait_until
from config.demo.first_campaign import PEOPLE

#: They started the bot before it was connected, so only the import knows of them.
EARLIER = range(PEOPLE.stop, PEOPLE.stop + 40)
#: In the topic Events.
GUESTS = [*EARLIER, *PEOPLE[::6]]

_FILE = "reservations.csv"
_FIELDS = {"city": "text", "visits": "number", "birthday": "date"}
_FIRST_NAMES = ["Sofia", "Daniel", "Aiko", "Mateo", "Hannah", "Yusuf", "Elena", "Kwame", "Léa"]
_LAST_NAMES = ["Alvarez", "Okafor", "Lindqvist", "Tanaka", "Moreau", "Haddad", "Novak"]
_LAST_NAMES += ["Ferreira", "Walsh", "Petrenko", "Rossi", "Nair", "Brandt"]
_CITIES = ["Valencia", "Valencia", "Alicante", "Madrid", "Castellón"]
_TAGS = ["", "regular", "", "vegetarian", "regular, wine club", "", "terrace"]
_CHANNEL = {"id": -1_002_000_000_001, "kind": "channel", "title": "Harbour Kitchen news"}
_GROUP = {"id": -1_002_000_000_002, "kind": "supergroup", "title": "Harbour wine club"}


@dataclass(frozen=True)
class Lists:
    events: int
    offers: int
    regulars: int
    channel: int


def fill(stack: Stack, bot: Bot) -> Lists:
    api = stack.api
    for key, kind in _FIELDS.items():
        api.ensure("fields/", key=key, kind=kind, label=key.capitalize())
    events, offers = (api.ensure("topics/", name=name)["id"] for name in ("Events", "Offers"))
    _import(stack, bot)
    often = {"on": "fields.visits", "is": "at_least", "value": 8}
    tagged = {"on": "tags", "is": "has", "value": "regular"}
    regulars = api.ensure("segments/", name="Regulars", tree={"any": [often, tagged]})["id"]
    api.ensure("source-links/", source="table-card", account=bot.account, topics=[offers])
    chats = [_join(stack, bot, chat) for chat in (_CHANNEL, _GROUP)]
    api.ensure("chat-lists/", name="Our chats", chats=chats)
    return Lists(events, offers, regulars, chats[0])


def _import(stack: Stack, bot: Bot) -> None:
    if any(each["name"] == _FILE for each in stack.api.every("imports/", account=bot.account)):
        return
    people = [{"id": person, "first_name": _pick(_FIRST_NAMES, person)} for person in EARLIER]
    stack.sandbox.post("people", people=people, started=bot.id)
    form = {"account": bot.account, "consent_source": "Started our bot when booking a table"}
    made = stack.api.call("POST", "imports/", data=form, files={"file": (_FILE, _spreadsheet())})
    path = f"imports/{made['id']}/"
    wait_until(lambda: stack.api.get(path)["status"] in ("done", "failed"), "the import")
    if (result := stack.api.get(path))["status"] == "failed":
        raise DemoError(f"The import failed: {result['detail']}")


def _spreadsheet() -> str:
    file = io.StringIO()
    rows = [_row(person) for person in [*PEOPLE, *EARLIER]]
    writer = csv.DictWriter(file, rows[0])
    writer.writeheader()
    writer.writerows([*rows, {"Telegram ID": "ask at the bar", "First name": "Walk-in"}])
    return file.getvalue()


def _row(person: int) -> dict[str, object]:
    return {
        "Telegram ID": person,
        "First name": _pick(_FIRST_NAMES, person) if person in EARLIER else "",
        "Last name": _pick(_LAST_NAMES, person),
        "City": _pick(_CITIES, person),
        "Visits": 1 + person * 7 % 9,
        "Birthday": f"{1965 + person % 37}-{1 + person % 12:02}-{1 + person % 28:02}",
        "Tags": _pick(_TAGS, person),
        "Topic:Events": "yes" if person in GUESTS else "",
        "Topic:Offers": "yes" if person % 2 else "",
    }


def _pick(choices: list[str], person: int) -> str:
    return choices[person % len(choices)]


def _join(stack: Stack, bot: Bot, chat: dict[str, object]) -> int:
    def found() -> list[dict[str, int]]:
        return stack.api.every("chats/", telegram_id=chat["id"])

    if not found():
        stack.sandbox.post("chats", **chat, admins=[bot.id])
        wait_until(found, f"the chat {chat['title']}")
    return found()[0]["id"]
