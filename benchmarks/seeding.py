"""Bots and large audiences on a running stack. Subscribers go straight into the tables."""

from dataclasses import dataclass

FIRST_PERSON = 5_000_000_001
_AT_ONCE = 100_000

_SUBSCRIBE = """
WITH people AS (
    INSERT INTO audience_destination (workspace_id, kind, telegram_id, first_name)
    SELECT account.workspace_id, 'person', person, 'P' || person
    FROM accounts_account account, generate_series(%(first)s::bigint, %(last)s) AS person
    WHERE account.id = %(account)s
    RETURNING workspace_id, id
)
INSERT INTO audience_subscription (workspace_id, account_id, contact_id, status)
SELECT workspace_id, %(account)s, id, 'subscribed' FROM people
"""


@dataclass
class Bot:
    account: int
    telegram_id: int
    token: str
    api: object
    people: range = range(0)


def connect_bot(stack, api=None, **traits):
    api = api or stack.api
    made = stack.sandbox.post("/bots", traits)
    account = api.post("accounts/", {"bot_token": made["token"]})["id"]
    stack.wait_until(lambda: api.get(f"accounts/{account}/")["status"] == "active", "a login")
    return Bot(account, made["id"], made["token"], api)


def subscribe(stack, bot, count):
    """Give the bot that many subscribers whom no other bot has."""
    [(highest,)] = stack.sql("SELECT max(telegram_id) FROM audience_destination")
    first = max(FIRST_PERSON, (highest or 0) + 1)
    bot.people = range(first, first + count)
    for start in range(0, count, _AT_ONCE):
        some = bot.people[start : start + _AT_ONCE]
        people = [{"id": person, "first_name": f"P{person}"} for person in some]
        stack.sandbox.post("/people", {"people": people, "started": bot.telegram_id})
        stack.sql(_SUBSCRIBE, {"account": bot.account, "first": some[0], "last": some[-1]})
    return bot


def new_bot(stack, subscribers, api=None, **traits):
    return subscribe(stack, connect_bot(stack, api, **traits), subscribers)


def launch(bot, text="Hi {{ first_name }}, our winter menu starts on Friday.", **fields):
    body = {"name": "Run", "message": {"text": text}, "audience": {"account": bot.account}}
    return bot.api.post("campaigns/", body | fields)["id"]
