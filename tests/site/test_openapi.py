import re

import jsonschema
from django.core.management import call_command
from django.test import Client

from tests.cast import DEPLOY, OPPOSITE, Caller, R


def test_the_description_is_valid_and_has_no_gaps(tmp_path):
    call_command("spectacular", validate=True, fail_on_warn=True, file=tmp_path / "schema.yaml")
    assert "/api/v1/reviews/{id}/decide" in (tmp_path / "schema.yaml").read_text()


def strict(node):
    """OpenAPI 3.0 as JSON Schema, allowing no field that is not described."""
    if isinstance(node, list):
        return [strict(item) for item in node]
    if not isinstance(node, dict):
        return node
    node = {name: strict(value) for name, value in node.items()}
    if "properties" in node:
        node["additionalProperties"] = False
    return {"anyOf": [node, {"type": "null"}]} if node.pop("nullable", False) else node


def test_replies_are_as_described(rule, owner, reviewer):
    components = strict(Client().get("/api/schema").json()["components"])
    held = owner.rule(OPPOSITE)
    replies = [
        ("Outcome", held),
        ("Outcome", owner.write("hi")),
        ("CellDetail", owner.read(rule)),
        ("CellPage", owner.get("cells")),
        ("VersionPage", owner.get(f"cells/{rule['id']}/versions")),
        ("Context", owner.post("context", tags=DEPLOY)),
        ("Recalled", owner.post("recall", query=R)),
        ("Narrative", owner.post("reconstruct", query=R)),
        ("Layers", owner.get(f"cells/{rule['id']}/layers")),
        ("Judgement", owner.post("compare", a=R, b=OPPOSITE)),
        ("ReviewState", owner.review(held)),
        ("ReviewState", reviewer.decide(held, "replace")),
        ("Error", owner.write(7, 400)),
    ]
    for name, reply in replies:
        jsonschema.validate(reply, {"$ref": f"#/components/schemas/{name}", "components": components})


def test_the_examples_work_as_they_stand(admin):
    paths = Client().get("/api/schema").json()["paths"]
    posts = {path: methods["post"] for path, methods in paths.items() if "post" in methods and "{" not in path}
    for needs_an_id in ("enrol", "beliefs/revise", "beliefs/retract", "code/observations", "violations"):
        del posts[f"/api/v1/{needs_an_id}"]
    assert len(posts) >= 6
    Caller.agent("coding-agent")
    Caller.agent("deploy-bot")
    for path, operation in posts.items():
        body = operation["requestBody"]["content"]["application/json"]["examples"]["Example"]["value"]
        agent = Caller.agent(None, sync="billing") if path.endswith("rules/sync") else Caller.agent("deploy-bot")
        caller = admin if re.search("undo|code|snapshots|maintain|groups|imports", path) else agent
        assert "warnings" not in caller.post(path, **body)
