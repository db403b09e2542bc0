from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memory", "0012_list_indexes"),
    ]

    operations = [
        migrations.AddField(
            model_name="receipt",
            name="arrivals",
            field=models.TextField(
                blank=True, db_default="", help_text="A letter for each rule. None if all were sent."
            ),
        ),
        migrations.AddField(
            model_name="receipt",
            name="host",
            field=models.CharField(blank=True, db_default="", help_text="As the client names it.", max_length=30),
        ),
    ]
