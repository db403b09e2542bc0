from django.db import migrations

from governance.history import append_only

# What is already stored starts to fade from now.
START = """
    UPDATE memory_cell SET touched_at = now()
    WHERE NOT (mandatory OR protected OR priority = 'critical' OR metadata ? 'openmemo_key');
    INSERT INTO memory_untended (cell_id) SELECT id FROM memory_cell WHERE status = 'active' ORDER BY sequence;
"""


class Migration(migrations.Migration):
    dependencies = [("memory", "0007_upkeep")]

    operations = [
        append_only("memory_snapshot"),
        append_only("memory_snapshotpart"),
        migrations.RunSQL(START, migrations.RunSQL.noop),
    ]
