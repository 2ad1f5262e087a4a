"""A call is only ever written with its event, so checking that the event exists gains nothing."""

from django.db import migrations

CASCADE = """
ALTER TABLE webhooks_call DROP CONSTRAINT call_goes_with_its_event;

CREATE FUNCTION webhooks_cascade() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM webhooks_call WHERE event_id = ANY(ARRAY(SELECT id FROM gone));
    RETURN NULL;
END $$;

CREATE TRIGGER webhooks_cascade AFTER DELETE ON workspaces_event
REFERENCING OLD TABLE AS gone FOR EACH STATEMENT EXECUTE FUNCTION webhooks_cascade();
"""

UNDO = """
DROP FUNCTION webhooks_cascade CASCADE;

ALTER TABLE webhooks_call ADD CONSTRAINT call_goes_with_its_event
FOREIGN KEY (event_id) REFERENCES workspaces_event (id) ON DELETE CASCADE;
"""


class Migration(migrations.Migration):
    dependencies = [("webhooks", "0003_hide_reverse_of_calls")]

    operations = [migrations.RunSQL([CASCADE], [UNDO])]
