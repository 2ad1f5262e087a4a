"""Counts and quota follow deliveries by trigger, so no way of changing one can make them drift."""

from django.db import migrations

COUNT = """
CREATE FUNCTION messaging_count_{event}() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    WITH change AS (
        SELECT workspace_id, mailing_id, content_id, stream, charged_month, status,
               CASE WHEN status IN ('queued', 'sending', 'sent') THEN '' ELSE reason END AS reason,
               sum(sign) AS count
        FROM ({rows}) AS signed GROUP BY 1, 2, 3, 4, 5, 6, 7 HAVING sum(sign) <> 0
    ), tallied AS (
        INSERT INTO messaging_tally (workspace_id, mailing_id, content_id, status, reason, count)
        SELECT workspace_id, mailing_id, content_id, status, reason, count
        FROM change WHERE stream > 0
    )
    INSERT INTO workspaces_quotaentry (workspace_id, month, messages)
    SELECT workspace_id, charged_month, sum(count) FROM change
    WHERE charged_month IS NOT NULL AND status IN ('queued', 'sending', 'sent', 'unknown')
    GROUP BY 1, 2 HAVING sum(count) <> 0;
    RETURN NULL;
END $$;

CREATE TRIGGER count_{event} AFTER {event} ON messaging_delivery REFERENCING {tables}
FOR EACH STATEMENT EXECUTE FUNCTION messaging_count_{event}();
"""

COLUMNS = "workspace_id, mailing_id, content_id, stream, charged_month, status, reason"
NEW = f"SELECT {COLUMNS}, 1 AS sign FROM new_rows"
OLD = f"SELECT {COLUMNS}, -1 FROM old_rows"

APPEND_ONLY = """
CREATE FUNCTION messaging_log_is_append_only() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION 'The publication log is append-only.';
END $$;

CREATE TRIGGER append_only BEFORE UPDATE ON messaging_logentry
FOR EACH ROW EXECUTE FUNCTION messaging_log_is_append_only();
"""

# Dead rows pile up at the head of the queue's index, and every claim walks past them.
VACUUM = """
ALTER TABLE messaging_delivery
SET (autovacuum_vacuum_scale_factor = 0.02, autovacuum_vacuum_threshold = 50000);
"""


class Migration(migrations.Migration):
    dependencies = [("messaging", "0001_initial")]

    operations = [
        migrations.RunSQL(
            [
                COUNT.format(event="insert", rows=NEW, tables="NEW TABLE AS new_rows"),
                COUNT.format(
                    event="update",
                    rows=f"{NEW} UNION ALL {OLD}",
                    tables="NEW TABLE AS new_rows OLD TABLE AS old_rows",
                ),
                APPEND_ONLY,
                VACUUM,
            ],
            """
            DROP FUNCTION messaging_count_insert, messaging_count_update,
                          messaging_log_is_append_only CASCADE
            """,
        )
    ]
