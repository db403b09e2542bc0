from tests.cast import DEPLOY, R, contents


def say(caller, content, role="user", **options):
    return caller.post("turns", role=role, content=content, **options)


def test_the_log_keeps_every_turn_for_its_own_agent(owner, teammate):
    for text, key in [("ok", "a"), ("ok", "b"), ("ok", "b"), ("The parcel is late", "c")]:
        say(owner, text, idempotency_key=key)
    say(owner, "Elsewhere", conversation="other")
    assert [contents(owner.get("turns", **q)["results"]) for q in ({}, {"last": 2})] == [
        ["ok", "ok", "The parcel is late"],
        ["ok", "The parcel is late"],
    ]
    assert owner.recalled("delivery delay", tier="recall")[0] == "The parcel is late"
    assert teammate.get("turns")["results"] == []


def test_only_a_person_takes_a_turn_out_of_the_log(owner, reviewer):
    turn = say(owner, "ok")
    owner.edit(turn, 403, content="no")
    owner.delete(turn, 403)
    reviewer.delete(turn, 200)


def test_an_agent_loads_only_its_own_blocks_and_a_persons(owner, teammate, reviewer):
    for text in ("Be brief", "Be brief and kind"):
        owner.post("blocks", name="persona", content=text)
    teammate.post("blocks", name="persona", content="Speak like a pirate", visibility="shared")
    for agent in ("owner", "teammate"):
        reviewer.post("blocks", name="invariants", content=f"Prices are in euros for {agent}", tags={"agent": [agent]})
    loaded = ["Be brief and kind", "Prices are in euros for owner"]
    assert contents(owner.post("assemble", budget=0)["core"]) == contents(owner.get("blocks")["results"]) == loaded
    owner.post("blocks", name="persona", delete=True)
    assert contents(owner.post("assemble")["core"]) == loaded[1:]


def test_a_block_is_versioned(owner):
    for text in ("Be brief", "Be brief and kind"):
        block = owner.post("blocks", name="persona", content=text)
    assert len(owner.versions(block)) == 2


def test_a_block_has_a_limit(owner):
    block = owner.post("blocks", name="persona", content="Be brief")
    owner.post("blocks", 400, name="persona", content="x" * 4001)
    owner.edit(block, 400, content="x" * 4001)


def test_one_call_assembles_the_three_within_the_budget(owner, rule):
    owner.post("blocks", name="user", content="The user runs a bakery")
    owner.post("documents", name="ovens.md", content="# Ovens\n\nSourdough bakes at 240 degrees.")
    say(owner, "My sourdough came out flat", conversation="earlier")
    for i in range(30):
        say(owner, f"Turn number {i}")
    found = owner.post("assemble", text="sourdough", tags=DEPLOY, budget=350, recent=30)
    assert contents(found["rules"]) == [R]
    assert contents(found["core"]) == ["The user runs a bakery"]
    assert 1 < len(found["recent"]) < 30
    assert contents(found["recent"]) == [f"Turn number {i}" for i in range(30 - len(found["recent"]), 30)]
    assert found["recall"][0]["content"] == "My sourdough came out flat"
    assert "240" in found["wiki"][0]["content"]
    assert found["tokens"] <= 350
    assert found["block"].count("Turn number 29") == 1
