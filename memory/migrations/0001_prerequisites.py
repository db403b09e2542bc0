from django.db import migrations
from pgvector.django import VectorExtension


class Migration(migrations.Migration):
    initial = True

    operations = [
        VectorExtension(),
        migrations.RunSQL("CREATE SEQUENCE memory_cell_sequence", "DROP SEQUENCE memory_cell_sequence"),
    ]
