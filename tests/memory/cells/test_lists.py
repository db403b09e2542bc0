from tests.cast import contents


def test_paging_gives_each_cell_once_while_others_are_written(owner):
    written = contents(owner.write_all([f"Note {number}" for number in range(45)]))
    page, seen = owner.get("cells", limit=10), []
    while True:
        seen += contents(page["results"])
        if not page["next"]:
            break
        owner.delete(page["results"][0])
        written.append(owner.write(f"Late {len(seen)}")["content"])
        page = owner.get(page["next"])
    assert seen == written


def test_tag_filters_take_any_value_of_a_dimension_and_all_dimensions(owner, without):
    owner.write("One", tags={"skill": ["deploy"], "project": ["a"]}, scene="s")
    owner.write("Two", tags={"skill": ["test"], "project": ["a"]}, collection="decision")
    owner.write("Three", tags={"skill": ["deployment"]})
    without("embedder")
    assert owner.listed(tag=["skill:Deploy", "skill:test"]) == ["One", "Two"]
    assert owner.listed(tag=["skill:deploy", "skill:deployment", "project:a"]) == ["One"]
    assert owner.listed(scene="s") == ["One"]
    assert owner.listed(collection="decision") == ["Two"]


def test_one_instant_in_two_zones_gives_the_same_cells(owner):
    from datetime import datetime, timedelta, timezone

    cell = owner.write("One")
    owner.edit(cell, content="Two")
    tokyo = datetime.fromisoformat(cell["created_at"]).astimezone(timezone(timedelta(hours=9))).isoformat()
    assert owner.listed(as_of=cell["created_at"]) == owner.listed(as_of=tokyo) == ["One"]
    assert contents(owner.get(f"cells?as_of={tokyo}")["results"]) == ["One"]
    assert owner.listed(as_of="2001-01-01T00:00:00Z") == []
