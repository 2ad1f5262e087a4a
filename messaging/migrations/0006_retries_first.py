"""Lets a claim find its stream's retries at once. Rows that never failed cost it nothing."""

from django.db import migrations

# Led by `failures`, so that no other index gives the claim's order and the planner must take it.
INDEX = """
CREATE INDEX delivery_retry ON messaging_delivery (account_id, stream, failures, due_at, id)
WHERE status = 'queued' AND failures > 0
"""


class Migration(migrations.Migration):
    dependencies = [("messaging", "0005_restores")]

    operations = [migrations.RunSQL(INDEX, "DROP INDEX delivery_retry")]
