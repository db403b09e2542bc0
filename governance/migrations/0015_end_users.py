import uuid

import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

from governance.history import erasable

UNLESS_ERASING = """
    CREATE FUNCTION refuse_unless_erasing() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
        IF TG_OP = TG_ARGV[0] AND current_setting('openmemo.erasing', true) = 'on' THEN
            RETURN NULL;
        END IF;
        RAISE EXCEPTION 'History is never rewritten: % on % is refused', TG_OP, TG_TABLE_NAME;
    END $$
"""


class Migration(migrations.Migration):
    dependencies = [
        ("governance", "0014_syncs"),
    ]

    operations = [
        migrations.RunSQL([(UNLESS_ERASING, None)], "DROP FUNCTION refuse_unless_erasing"),
        erasable("governance_auditevent", "UPDATE"),
        migrations.AddField(
            model_name="key",
            name="manages_end_users",
            field=models.BooleanField(default=False, help_text="It may export and erase end users."),
        ),
        migrations.CreateModel(
            name="EndUser",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now, editable=False)),
                ("user_id", models.CharField(max_length=200, unique=True)),
            ],
            options={
                "indexes": [models.Index(fields=["created_at"], name="end_user_by_time")],
            },
        ),
        migrations.AddField(
            model_name="auditevent",
            name="end_user",
            field=models.ForeignKey(
                blank=True,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="governance.enduser",
            ),
        ),
        migrations.AddField(
            model_name="review",
            name="end_user",
            field=models.ForeignKey(
                blank=True,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="governance.enduser",
            ),
        ),
        migrations.AddField(
            model_name="writerecord",
            name="end_user",
            field=models.ForeignKey(
                blank=True,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="governance.enduser",
            ),
        ),
        migrations.AddIndex(
            model_name="auditevent",
            index=models.Index(
                condition=models.Q(("end_user__isnull", False)), fields=["end_user"], name="audit_by_end_user"
            ),
        ),
        migrations.AddIndex(
            model_name="writerecord",
            index=models.Index(
                condition=models.Q(("end_user__isnull", False)), fields=["end_user"], name="write_by_end_user"
            ),
        ),
    ]
