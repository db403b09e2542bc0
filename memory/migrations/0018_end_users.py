import django.db.models.deletion
from django.db import migrations, models

from governance.history import erasable


class Migration(migrations.Migration):
    dependencies = [
        ("governance", "0015_end_users"),
        ("memory", "0017_syncs"),
    ]

    operations = [
        erasable("memory_cellversion", "DELETE"),
        migrations.AddField(
            model_name="cell",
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
            model_name="cell",
            name="ended_at",
            field=models.DateTimeField(
                blank=True, help_text="It was true until a later fact took its place.", null=True
            ),
        ),
        migrations.AddField(
            model_name="cell",
            name="restated_at",
            field=models.DateTimeField(help_text="When its owner last observed the same again.", null=True),
        ),
        migrations.AddField(
            model_name="cellversion",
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
            model_name="cellversion",
            name="ended_at",
            field=models.DateTimeField(
                blank=True, help_text="It was true until a later fact took its place.", null=True
            ),
        ),
        migrations.AddField(
            model_name="receipt",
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
            model_name="signal",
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
            model_name="summary",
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
            model_name="violation",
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
            model_name="cell",
            index=models.Index(fields=["end_user", "owner"], name="cell_by_end_user"),
        ),
        migrations.AddIndex(
            model_name="cellversion",
            index=models.Index(
                condition=models.Q(("end_user__isnull", False)), fields=["end_user"], name="cell_version_by_end_user"
            ),
        ),
        migrations.AddIndex(
            model_name="cellversion",
            index=models.Index(
                condition=models.Q(("scene__isnull", False)), fields=["scene"], name="cell_version_by_scene"
            ),
        ),
        migrations.AddIndex(
            model_name="cellversion",
            index=models.Index(
                condition=models.Q(("superseded_by__isnull", False)),
                fields=["superseded_by"],
                name="cell_version_by_successor",
            ),
        ),
        migrations.AddIndex(
            model_name="receipt",
            index=models.Index(
                condition=models.Q(("end_user__isnull", False)), fields=["end_user"], name="receipt_by_end_user"
            ),
        ),
        migrations.AddIndex(
            model_name="summary",
            index=models.Index(
                condition=models.Q(("end_user__isnull", False)), fields=["end_user"], name="summary_by_end_user"
            ),
        ),
    ]
