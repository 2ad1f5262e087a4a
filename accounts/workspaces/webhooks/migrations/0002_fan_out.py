from django.db import migrations

# Calls commit with their events, so none is missed whatever order transactions commit in.
FAN_OUT = """
CREATE FUNCTION webhooks_fan_out() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO webhooks_call (workspace_id, endpoint_id, event_id, bulk)
    SELECT event.workspace_id, endpoint.id, event.id,
           event.kind LIKE 'delivery.%' AND event.data ->> 'campaign' IS NOT NULL
    FROM written event
    JOIN webhooks_endpoint endpoint ON endpoint.workspace_id = event.workspace_id
    WHERE endpoint.enabled
      AND event.kind <> 'webhook.test'
      AND endpoint.kinds::text[] && ARRAY[event.kind::text, split_part(event.kind, '.', 1) || '.*', '*']
    ORDER BY event.id;
    RETURN NULL;
END $$;

CREATE TRIGGER webhooks_fan_out AFTER INSERT ON workspaces_event
REFERENCING NEW TABLE AS written FOR EACH STATEMENT EXECUTE FUNCTION webhooks_fan_out();

ALTER TABLE webhooks_call ADD CONSTRAINT call_goes_with_its_event
FOREIGN KEY (event_id) REFERENCES workspaces_event (id) ON DELETE CASCADE;

CREATE INDEX webhooks_delivery_event_age ON workspaces_event (at) WHERE kind LIKE 'delivery.%';
"""

UNDO = """
DROP INDEX webhooks_delivery_event_age;
ALTER TABLE webhooks_call DROP CONSTRAINT call_goes_with_its_event;
DROP FUNCTION webhooks_fan_out CASCADE;
"""


class Migration(migrations.Migration):
    dependencies = [("webhooks", "0001_initial")]

    operations = [migrations.RunSQL([FAN_OUT], [UNDO])]
