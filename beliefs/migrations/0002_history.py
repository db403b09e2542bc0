from django.db import migrations

from governance.history import append_only


class Migration(migrations.Migration):
    dependencies = [("beliefs", "0001_tables")]

    operations = [append_only("beliefs_beliefversion")]
