"""May this account write to this destination now? One predicate answers for every send."""

from collections.abc import Sequence

from accounts.models import Account
from accounts.workspaces import sql
from messaging.audience.models import Destination

#: Given `destination` and an SQL expression for the account, brings in what `refusal` reads.
_EVIDENCE = """
LEFT JOIN audience_subscription subscription
       ON subscription.account_id = {account} AND subscription.contact_id = destination.id
LEFT JOIN chats_rights rights
       ON rights.account_id = {account} AND rights.chat_id = destination.id
"""

_REFUSAL = """
CASE
    WHEN destination.id IS NULL THEN 'erased'
    WHEN destination.kind <> 'person' THEN
        CASE WHEN rights.can_post IS NOT TRUE THEN 'no_rights' END
    WHEN subscription.status IN ('blocked', 'deleted') THEN subscription.status
    WHEN subscription.status = 'stopped' AND {confirms_stop} THEN NULL
    WHEN {purpose} = 'reply' AND subscription.may_reply THEN NULL
    WHEN subscription.status = 'stopped' THEN 'stopped'
    WHEN subscription.status IS DISTINCT FROM 'subscribed' THEN 'not_subscribed'
    WHEN cardinality({topics}) > 0 AND (
        SELECT NOT bool_or(choice.joined) FROM audience_topicchoice choice
        WHERE choice.contact_id = destination.id AND choice.topic_id = ANY({topics})
    ) THEN 'left_topic'
END
"""


def evidence(account: str) -> str:
    return _EVIDENCE.format(account=account)


def refusal(*, purpose: str, topics: str, confirms_stop: str = "false") -> str:
    """SQL that gives the reason why not, or NULL. Each argument is an SQL expression."""
    return _REFUSAL.format(purpose=purpose, topics=topics, confirms_stop=confirms_stop)


_WHY_NOT = f"""
SELECT {refusal(purpose="%(purpose)s", topics="%(topics)s::bigint[]", confirms_stop="%(stop)s")}
FROM audience_destination destination {evidence("%(account)s")}
WHERE destination.id = %(destination)s
"""


def why_not(
    account: Account,
    destination: Destination,
    purpose: str,
    *,
    topic_ids: Sequence[int] = (),
    confirms_stop: bool = False,
) -> str | None:
    asked = {"account": account.pk, "destination": destination.pk, "purpose": str(purpose)}
    found = sql.rows(_WHY_NOT, asked | {"topics": list(topic_ids), "stop": confirms_stop})
    return found[0][0] if found else "erased"
