from django.db import migrations

from governance.history import append_only

# Erasure and re-encryption set this for their own transaction.
UNLESS_REWRITING = """
    DROP TRIGGER append_only ON governance_payload;
    CREATE FUNCTION refuse_unless_rewriting() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        IF TG_OP = 'UPDATE' AND current_setting('openmemo.rewriting', true) = 'on' THEN
            RETURN NULL;
        END IF;
        RAISE EXCEPTION 'History is never rewritten: % on % is refused', TG_OP, TG_TABLE_NAME;
    END $$;
    CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON governance_payload
        FOR EACH STATEMENT EXECUTE FUNCTION refuse_unless_rewriting();
"""


class Migration(migrations.Migration):
    dependencies = [("governance", "0005_upkeep")]

    operations = [migrations.RunSQL([(UNLESS_REWRITING, None)]), append_only("governance_erasure")]
