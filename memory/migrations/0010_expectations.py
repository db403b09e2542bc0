from typing import Any

from django.db import migrations

EXPECTS = {
    "handoff": ["origin", "destination"],
    "files": ["path"],
    "session": ["session_id"],
    "artifact": ["type"],
    "compliance": ["type"],
}


def seed(apps: Any, schema_editor: Any) -> None:
    for name, expects in EXPECTS.items():
        apps.get_model("memory", "Collection").objects.filter(name=name).update(expects=expects)


class Migration(migrations.Migration):
    dependencies = [("memory", "0009_imports")]
    operations = [migrations.RunPython(seed, migrations.RunPython.noop)]
