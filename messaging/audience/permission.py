"""May this account write to this destination now? One predicate answers for every send."""

from collections.abc import Sequence

from accounts.models import Account
from accounts.workspaces import sql
from messaging.audience.models import Destination

#: Given `destination` and an SQL expression for the account, brings in what `refusal` reads.
#: OFFSET 0 keeps each a look-up, even just after an import, when the statistics are stale.
_EVIDENCE = """
LEFT JOIN LATERAL (
    SELECT status, may_reply, access_hash FROM audience_subscription
    WHERE account_id = {account} AND contact_id = destination.id OFFSET 0
) subscription ON true
LEFT JOIN LATERAL (
    SELECT * FROM chats_rights
    WHERE destination.kind <> 'person' AND account_id = {account} AND chat_id = destination.id
    OFFSET 0
) rights ON true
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
