from django.db import migrations

from governance.history import append_only

REFUSE = """
    CREATE FUNCTION refuse_rewriting_history() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        RAISE EXCEPTION 'History is never rewritten: % on % is refused', TG_OP, TG_TABLE_NAME;
    END $$
"""


class Migration(migrations.Migration):
    dependencies = [("governance", "0001_tables")]

    operations = [
        migrations.RunSQL([(REFUSE, None)], "DROP FUNCTION refuse_rewriting_history"),
        append_only("governance_payload"),
        append_only("governance_auditevent"),
        append_only("governance_constitutionversion"),
        migrations.RunSQL("ALTER TABLE governance_keyusage SET UNLOGGED", migrations.RunSQL.noop),
    ]
