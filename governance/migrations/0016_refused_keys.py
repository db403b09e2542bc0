import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("governance", "0015_end_users"),
    ]

    operations = [
        migrations.CreateModel(
            name="RefusedKey",
            fields=[
                (
                    "key",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="refused",
                        serialize=False,
                        to="governance.key",
                    ),
                ),
                ("calls", models.BigIntegerField()),
                ("this_minute", models.BigIntegerField()),
                ("last_call_at", models.DateTimeField()),
            ],
        ),
    ]
