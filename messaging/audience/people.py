"""Keeps the contact and subscription of whoever an update is about, and locks them."""

from contextlib import suppress
from datetime import datetime

from accounts.models import Account
from accounts.mtproto.values import Person
from accounts.workspaces import sql
from accounts.workspaces.errors import Refusal
from messaging.audience import erased, values
from messaging.audience.models import Contact, Subscription

#: Telegram's own messages carry login codes.
_SERVICE_USER = 777_000

# A batch of updates locks its people in the order that they wrote, so two accounts of a workspace
# could each hold one that the other wants. So they go one at a time.
_ALL_PEOPLE = "pg_advisory_xact_lock(hashtextextended('people:' || %(workspace)s::text, 0))"


def _follows(column: str, position: int) -> str:
    """A value follows Telegram until an import, the API or staff give another."""
    return f"""{column} = CASE
        WHEN excluded.reported IS NOT NULL AND excluded.{column} <> '' AND known.{column} = ''
          OR excluded.first_name <> '' AND known.{column} = known.reported[{position}]
             AND (excluded.{column} <> '' OR {column == "last_name"})
        THEN excluded.{column} ELSE known.{column} END"""


_CONTACT = f"""
INSERT INTO audience_destination AS known (
    workspace_id, kind, telegram_id, first_name, last_name, username, language, reported,
    last_active_at
)
SELECT %(workspace)s, 'person', %(id)s, %(first_name)s, %(last_name)s, %(username)s, %(language)s,
       %(reported)s::text[], %(active)s::timestamptz
FROM {_ALL_PEOPLE}
ON CONFLICT (workspace_id, telegram_id) DO UPDATE
SET {_follows("first_name", 1)}, {_follows("last_name", 2)}, {_follows("language", 3)},
    username = coalesce(nullif(excluded.username, ''), known.username),
    reported = coalesce(excluded.reported, known.reported),
    last_active_at = greatest(excluded.last_active_at, known.last_active_at)
RETURNING *, xmax = 0 AS is_new,
    EXISTS (SELECT FROM audience_erasedperson WHERE workspace_id = %(workspace)s) AS any_erased
"""

_SUBSCRIPTION = """
INSERT INTO audience_subscription AS known
    (workspace_id, account_id, contact_id, status, access_hash)
VALUES (%(workspace)s, %(account)s, %(contact)s, 'none', %(hash)s)
ON CONFLICT (account_id, contact_id) DO UPDATE
SET access_hash = coalesce(nullif(excluded.access_hash, 0), known.access_hash)
RETURNING *
"""


def lock_all(workspace_id: int) -> None:
    """Call it before locking several people in one transaction."""
    sql.rows(f"SELECT {_ALL_PEOPLE}", {"workspace": workspace_id})


def is_somebody(account: Account, person: Person) -> bool:
    return not person.is_bot and person.id not in (_SERVICE_USER, account.telegram_id)


def known(account: Account, person: Person) -> Subscription | None:
    """Their subscription, if they have one. It makes and locks nothing."""
    held = account.subscriptions.select_related("contact")
    return held.filter(contact__telegram_id=person.id).first()


def meet(
    account: Account, person: Person, at: datetime, *, leaving: bool = False
) -> Subscription | None:
    """Their subscription, made if need be. None if they were erased and are not coming back."""
    contact = _contact(account.workspace_id, person, None if leaving else at)
    may_be_erased = vars(contact)["is_new"] and vars(contact)["any_erased"]
    erased_at = erased.when(account.workspace_id, person.id) if may_be_erased else None
    if erased_at and (leaving or at < erased_at.replace(microsecond=0)):
        sql.run("DELETE FROM audience_destination WHERE id = %(id)s", {"id": contact.pk})
        return None
    ids = {"workspace": account.workspace_id, "account": account.pk, "contact": contact.pk}
    [subscription] = Subscription.objects.raw(_SUBSCRIPTION, ids | {"hash": person.access_hash})
    subscription.account, subscription.contact = account, contact
    return subscription


def welcome_back(contact: Contact) -> None:
    """Someone that `meet` gave has subscribed, so an earlier erasure no longer keeps them out."""
    if vars(contact)["any_erased"]:
        erased.lift(contact.workspace_id, contact.telegram_id)


def _contact(workspace_id: int, person: Person, active_at: datetime | None) -> Contact:
    language = ""
    with suppress(Refusal):
        language = values.language(person.language)
    told = {
        "first_name": values.storable(person.first_name, 200),
        "last_name": values.storable(person.last_name, 200),
        "language": language,
    }
    # Everyone has a first name, so without one the update did not describe the person.
    reported = list(told.values()) if person.first_name else None
    others = {"workspace": workspace_id, "id": person.id, "active": active_at, "reported": reported}
    username = {"username": values.storable(person.username, 64)}
    [contact] = Contact.objects.raw(_CONTACT, {**told, **others, **username})
    return contact
