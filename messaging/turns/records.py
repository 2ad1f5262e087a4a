"""Writes verdicts and their log rows."""

import json
from collections.abc import Sequence

from django.utils import timezone

from accounts.lease import Lease
from accounts.models import Account
from accounts.mtproto.updates import SendConfirmed
from accounts.workspaces import sql
from messaging.turns.verdicts import Verdict

_LOG = """
INSERT INTO messaging_logentry (
    workspace_id, delivery_id, mailing_id, account_id, content_id, outcome, reason, message_ids, at
)
"""

# A message that arrived is recorded whoever holds the account by now, and only once.
_RECORD = f"""
{sql.BY_INDEX}
WITH moved AS (
    UPDATE messaging_delivery delivery
    SET status = verdict.status, reason = coalesce(verdict.reason, ''),
        in_doubt = coalesce(verdict.in_doubt, false),
        failures = coalesce(verdict.failures, delivery.failures),
        due_at = verdict.due_at,
        message_ids = coalesce(verdict.message_ids, delivery.message_ids),
        finished_at = CASE WHEN verdict.status <> 'queued' THEN %(now)s::timestamptz END
    FROM json_to_recordset(%(verdicts)s::json) AS verdict (
        id bigint, status text, reason text, in_doubt boolean, failures smallint,
        due_at timestamptz, message_ids integer[], outcome text, error text, at float8
    )
    WHERE delivery.id = verdict.id AND CASE
        WHEN verdict.status = 'sent' THEN delivery.status <> 'sent'
        ELSE delivery.status = 'sending' AND delivery.epoch = %(epoch)s
    END
    RETURNING delivery.workspace_id, delivery.id, mailing_id, account_id, content_id,
              verdict.outcome, verdict.error, verdict.message_ids, verdict.at
), logged AS (
    {_LOG}
    SELECT workspace_id, id, mailing_id, account_id, content_id,
           coalesce(outcome, 'sent'), coalesce(error, ''), message_ids, to_timestamp(at)
    FROM moved WHERE at IS NOT NULL
)
SELECT coalesce(array_agg(id), '{{}}') FROM moved
"""

_RECOVER = f"""
{sql.BY_INDEX}
WITH orphans AS (
    UPDATE messaging_delivery delivery
    SET status = 'queued', reason = 'interrupted', due_at = coalesce(due_at, %(now)s)
    WHERE account_id = %(account)s AND status = 'sending' AND epoch < %(epoch)s
    RETURNING delivery.*
), logged AS (
    {_LOG}
    SELECT workspace_id, id, mailing_id, account_id, content_id,
           'in_doubt', 'interrupted', NULL, %(now)s
    FROM orphans WHERE in_doubt
)
SELECT count(*) FROM orphans
JOIN messaging_mailing mailing ON mailing.id = orphans.mailing_id
WHERE in_doubt AND mailing.action = 'send' AND mailing.purpose <> 'reply'
"""

# In two halves, as each has its own index. Those being sent include any whose answer was lost.
_IN_DOUBT = f"""
{sql.BY_INDEX}
SELECT id, random_ids FROM (
    SELECT * FROM messaging_delivery WHERE in_doubt AND status <> 'sending'
    UNION ALL
    SELECT * FROM messaging_delivery WHERE status = 'sending'
) AS doubtful
WHERE account_id = %(account)s AND random_ids[1] = ANY(%(random_ids)s::bigint[])
"""


def _as_row(verdict: Verdict) -> dict[str, object]:
    answer = verdict.answer
    at = answer.written_at if answer else None
    if verdict.status == "sent":
        return {"id": verdict.id, "status": "sent", "message_ids": verdict.message_ids, "at": at}
    return {
        "id": verdict.id,
        "status": verdict.status,
        "reason": verdict.reason,
        "in_doubt": verdict.in_doubt,
        "failures": verdict.failures,
        "due_at": verdict.due_at and verdict.due_at.isoformat(),
        "outcome": answer and answer.outcome.kind.value,
        "error": answer and answer.outcome.reason[:100],
        "at": at,
    }


def _write(held: Lease, rows: list[dict[str, object]]) -> set[int]:
    if not rows:
        return set()
    params = {"verdicts": json.dumps(rows), "epoch": held.epoch, "now": timezone.now()}
    return set(sql.rows(_RECORD, params)[0][0])


def write(held: Lease, verdicts: Sequence[Verdict]) -> set[int]:
    """Returns the ids of the deliveries that moved. Writing the same verdicts again moves none."""
    return _write(held, [_as_row(verdict) for verdict in verdicts])


def recover(held: Lease) -> int:
    """Queue what an earlier holder left claimed. Returns how many may have used the daily limit."""
    params = {"account": held.account.pk, "epoch": held.epoch, "now": timezone.now()}
    return int(sql.rows(_RECOVER, params)[0][0])


def confirm(held: Lease, confirmations: Sequence[SendConfirmed]) -> set[int]:
    """Settle doubtful deliveries, `unknown` ones too, that Telegram turns out to have."""
    if not confirmations:
        return set()
    ids = {each.random_id: each.message_id for each in confirmations}
    at = timezone.now().timestamp()
    rows: list[dict[str, object]] = [
        {"id": pk, "status": "sent", "message_ids": [ids[part] for part in parts], "at": at}
        for pk, parts in _in_doubt(held.account, list(ids))
        if all(part in ids for part in parts)
    ]
    return _write(held, rows)


def _in_doubt(account: Account, random_ids: list[int]) -> list[tuple[int, list[int]]]:
    found = sql.rows(_IN_DOUBT, {"account": account.pk, "random_ids": random_ids})
    return [(pk, parts) for pk, parts in found]
