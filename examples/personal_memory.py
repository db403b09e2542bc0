"""A personal assistant that corrects and forgets, and keeps the history. Start `openmemo serve` first."""

from openmemo import Memory

memory = Memory(agent_id="personal-assistant")

memory.add("I started learning the cello.", scene="music", observed_at="2025-02-03T18:00:00Z")
memory.add("I played the cello in my first concert.", scene="music", observed_at="2025-11-21T20:00:00Z")
print(memory.reconstruct("How has the cello been going?")["narrative"])

appointment = memory.add("My dentist appointment is on Tuesday.", scene="health")
memory.update(appointment, "My dentist appointment is on Thursday.", reason="The practice moved it.")
for version in memory.history(appointment):
    print(f"Version {version['version']}: {version['content']}")

print(f"Forgotten: {memory.delete(appointment)}")
print(f"Left after tidying: {memory.maintain()['total_cells']}, in {memory.stats()['scenes']} scene")
