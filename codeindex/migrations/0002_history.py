from django.db import migrations

from governance.history import append_only


class Migration(migrations.Migration):
    dependencies = [("codeindex", "0001_tables")]

    operations = [append_only("codeindex_symbolversion")]
