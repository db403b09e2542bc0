from tests.cast import Caller, R


def test_recall_over_projects_names_each_and_lists_the_denied(owner, teammate):
    for project in "abc":
        owner.write(f"The database of {project} is large", tags={"project": [project]}, visibility="shared")
    owner.write("The database is private", tags={"project": ["a"]})
    owner.write("A database", visibility="shared")
    limited = Caller.agent("limited", projects=["a", "b"])
    found = limited.post("recall", query="database", projects=["A", "b", "c", "unknown"])
    assert sorted((hit["project"], hit["producer"]) for hit in found["results"]) == [("a", "owner"), ("b", "owner")]
    assert found["denied_projects"] == ["c", "unknown"]
    assert limited.recalled("database", projects=["c"]) == []
    assert len(teammate.recalled("database", projects=["a", "b", "c"])) == 3


def test_a_group_reads_and_edits_what_is_restricted_to_it(admin, owner, teammate, outsider):
    admin.post("groups", name="Crew", members=["teammate"])
    cell = owner.write("For the crew", visibility="restricted", tags={"audience": ["crew"], "editors": ["crew"]})
    teammate.edit(cell, content="By the crew")
    outsider.read(cell, 404)


def test_a_groups_rule_binds_a_member_until_it_leaves(admin, teammate, outsider):
    admin.post("groups", name="Crew", members=["teammate"])
    admin.rule(tags={"audience": ["crew"]}, visibility="restricted")
    assert teammate.rules() == [R]
    assert outsider.rules() == []
    assert admin.rules(tags={"agent": ["teammate"]}) == [R]
    revision = teammate.post("context")["revision"]
    admin.post("groups", name="crew", members=["outsider"])
    assert teammate.rules() == []
    assert outsider.rules() == [R]
    assert teammate.post("context")["revision"] != revision


def test_an_agent_cannot_make_a_group(owner):
    owner.post("groups", 403, name="x", members=[])


def test_a_group_and_an_agent_cannot_share_a_name(admin, owner, teammate, backend):
    admin.post("groups", name="Crew", members=["teammate"])
    backend.get("cells", 400, agent_id="crew")
    admin.post("groups", 400, name="owner", members=[])


def node(collection, **tags):
    return {"content": f"About {tags}", "collection": collection, "tags": {k: [v] for k, v in tags.items()}}


def test_a_node_of_the_hierarchy_needs_its_parents(reviewer):
    assert "no product prod:shop" in reviewer.post("cells", 400, **node("project", proj="cart", prod="shop"))["error"]
    reviewer.write_all([node("product", prod="shop"), node("project", proj="cart", prod="shop")])
    for bad in ({"init": "x"}, {"init": "x", "proj": "none"}, {"init": "x", "proj": "cart", "prod": "other"}):
        reviewer.post("cells", 400, **node("initiative", **bad))


def test_the_hierarchy_can_be_extended_and_browsed(reviewer, owner, page):
    reviewer.write_all([node("product", prod="shop"), node("project", proj="cart", prod="shop")])
    page.post("/products", {"parent": "proj:cart", "name": "One click", "content": "Buy with one click"})
    [top] = owner.get("hierarchy")["results"]
    assert (top["name"], top["children"][0]["children"][0]["tag"]) == ("shop", "init:one click")
    assert "Buy with one click" in page.text("/products")


def test_a_node_with_children_cannot_be_deleted_or_renamed(reviewer):
    product, *_ = reviewer.write_all([node("product", prod="shop"), node("project", proj="cart", prod="shop")])
    reviewer.delete(product, 409)
    reviewer.edit(product, 409, tags={"prod": ["renamed"]})


def test_a_write_that_lacks_expected_metadata_is_warned_and_stored(owner):
    warned = owner.write("Half done", collection="handoff", metadata={"origin": "me"})
    assert (warned["outcome"], warned["warnings"]) == (
        "created",
        ["The collection handoff expects metadata that this lacks: destination."],
    )


def test_each_collection_expects_its_own_metadata(owner):
    bare = [
        {"content": f"About {name}", "collection": name}
        for name in ("files", "session", "artifact", "compliance", "fact")
    ]
    assert ["warnings" in result for result in owner.write_all(bare)] == [True] * 4 + [False]
    whole = {"path": "a", "session_id": "s", "artifact_type": "report", "compliance_type": "gdpr"}
    assert not any(
        "warnings" in result for result in owner.write_all([cell | {"scene": "x"} for cell in bare], metadata=whole)
    )
