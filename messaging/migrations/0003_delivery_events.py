"""A delivery's end is an event, written with it, in workspaces where a webhook wants those."""

from django.db import migrations

ANNOUNCE = """
CREATE FUNCTION messaging_announce_{event}() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM webhooks_endpoint WHERE enabled AND wants_deliveries) THEN
        RETURN NULL;
    END IF;
    INSERT INTO workspaces_event (workspace_id, kind, subject_id, contact_id, data)
    SELECT delivery.workspace_id, 'delivery.' || delivery.status, delivery.id,
           delivery.destination_id,
           jsonb_build_object(
               'account', delivery.account_id,
               'message_id', delivery.message_ids[1],
               'reason', delivery.reason,
               'telegram_id', coalesce(delivery.asked_id, (
                   SELECT telegram_id FROM audience_destination WHERE id = delivery.destination_id
               ))
           ) || (
               SELECT jsonb_build_object(
                   'action', action, 'campaign', campaign_id, 'reference', reference
               ) FROM messaging_mailing WHERE id = delivery.mailing_id
           )
    FROM new_rows delivery
    WHERE delivery.status NOT IN ('queued', 'sending') {changed}
      AND delivery.workspace_id IN (
          SELECT workspace_id FROM webhooks_endpoint WHERE enabled AND wants_deliveries
      );
    RETURN NULL;
END $$;

CREATE TRIGGER announce_{event} AFTER {event} ON messaging_delivery REFERENCING {tables}
FOR EACH STATEMENT EXECUTE FUNCTION messaging_announce_{event}();
"""


class Migration(migrations.Migration):
    dependencies = [("messaging", "0002_counts_and_log"), ("webhooks", "0002_fan_out")]

    operations = [
        migrations.RunSQL(
            [
                ANNOUNCE.format(event="insert", changed="", tables="NEW TABLE AS new_rows"),
                ANNOUNCE.format(
                    event="update",
                    changed="""AND (delivery.id, delivery.status) NOT IN (
                        SELECT id, status FROM old_rows WHERE status NOT IN ('queued', 'sending')
                    )""",
                    tables="NEW TABLE AS new_rows OLD TABLE AS old_rows",
                ),
            ],
            "DROP FUNCTION messaging_announce_insert, messaging_announce_update CASCADE",
        )
    ]
