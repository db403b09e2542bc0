from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("governance", "0010_reserved_names"),
    ]

    operations = [
        migrations.AddField(
            model_name="webhook",
            name="gone_at",
            field=models.DateTimeField(help_text="When it answered 410. It then gets only tests.", null=True),
        ),
        migrations.AddField(
            model_name="webhook",
            name="paused_until",
            field=models.DateTimeField(help_text="As its last Retry-After asked.", null=True),
        ),
    ]
