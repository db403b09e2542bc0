from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("governance", "0009_sign_in_attempts"),
        ("memory", "0011_receipts_by_rules"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="cell",
            index=models.Index(fields=["collection", "sequence"], name="cell_by_collection"),
        ),
        migrations.AddIndex(
            model_name="cell",
            index=models.Index(
                condition=models.Q(("stage", "exploration"), _negated=True),
                fields=["stage", "sequence"],
                name="cell_by_stage",
            ),
        ),
        migrations.AddIndex(
            model_name="cellversion",
            index=models.Index(
                condition=models.Q(("review__isnull", False)), fields=["review"], name="cell_version_by_review"
            ),
        ),
    ]
