import django.db.models.deletion
from django.db import migrations, models

from governance.history import erasable


class Migration(migrations.Migration):
    dependencies = [
        ("beliefs", "0002_history"),
        ("governance", "0015_end_users"),
        ("memory", "0018_end_users"),
    ]

    operations = [
        erasable("beliefs_beliefversion", "DELETE"),
        migrations.AddField(
            model_name="belief",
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
            model_name="beliefversion",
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
            model_name="claimindex",
            name="space",
            field=models.IntegerField(
                help_text="Stands for the model that embedded it. Null if unrecorded.", null=True
            ),
        ),
        migrations.AddField(
            model_name="workspace",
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
            model_name="belief",
            index=models.Index(fields=["end_user"], name="belief_by_end_user"),
        ),
        migrations.AddIndex(
            model_name="evidence",
            index=models.Index(condition=models.Q(("cell__isnull", False)), fields=["cell"], name="evidence_by_cell"),
        ),
    ]
