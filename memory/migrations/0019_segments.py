import uuid

import django.db.models.deletion
import django.db.models.functions.datetime
from django.db import migrations, models

# The partition is as `partition_of` has it. The worker then packs the entries, and until it has, recall is only slower.
ENTER_PASSAGES = """
    INSERT INTO memory_indexentry (passage_id, partition, packed)
    SELECT p.id, (
        CASE WHEN c.visibility = 'private' THEN ('x' || left(c.owner_id::text, 8))::bit(32)::bigint ELSE 0 END
        # coalesce(('x' || left(c.end_user_id::text, 8))::bit(32)::bigint, 0)
    ) >> 1, false
    FROM memory_passage p JOIN memory_cell c ON c.id = p.cell_id
"""
DROP_VECTOR_INDEXES = """
    DO $$ DECLARE space int; BEGIN
        FOR space IN SELECT id FROM memory_vectorspace LOOP
            EXECUTE format('DROP INDEX IF EXISTS %I', 'vector_' || space);
        END LOOP;
    END $$
"""


class Migration(migrations.Migration):
    dependencies = [
        ("memory", "0018_end_users"),
    ]

    operations = [
        migrations.CreateModel(
            name="Segment",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("bucket", models.SmallIntegerField(db_index=True)),
                ("space", models.IntegerField(help_text="Of its vectors.")),
                ("size", models.IntegerField()),
                ("data", models.BinaryField(help_text="Null once it has held something that had to go.", null=True)),
            ],
        ),
        migrations.AddField(
            model_name="pairscore",
            name="created_at",
            field=models.DateTimeField(db_default=django.db.models.functions.datetime.Now(), db_index=True),
        ),
        migrations.CreateModel(
            name="IndexEntry",
            fields=[
                (
                    "passage",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="memory.passage",
                    ),
                ),
                ("partition", models.IntegerField(help_text="Stands for who may read it.")),
                ("packed", models.BooleanField(default=False, help_text="Its segment has it as it now is.")),
                (
                    "segment",
                    models.ForeignKey(
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="memory.segment",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "index entries",
                "indexes": [
                    models.Index(condition=models.Q(("packed", False)), fields=["partition"], name="entry_loose")
                ],
            },
        ),
        migrations.RunSQL(
            [
                "ALTER TABLE memory_segment ALTER data SET STORAGE EXTERNAL",  # Bits do not compress.
                DROP_VECTOR_INDEXES,
                ENTER_PASSAGES,
                "SET CONSTRAINTS ALL IMMEDIATE",
            ],
            migrations.RunSQL.noop,
        ),
    ]
