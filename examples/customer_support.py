"""A help desk with one agent id for each customer, so that their memories stay apart. Start `openmemo serve` first."""

from openmemo import Memory

memory = Memory()
FIRST, SECOND = "support/customer-1041", "support/customer-2207"

memory.add("The customer prefers email to phone calls.", agent_id=FIRST, scene="profile", cell_type="preference")
memory.add("Order 5512 arrived damaged, and a replacement was sent.", agent_id=FIRST, scene="ticket-88")
memory.add("The customer wants to be called by phone.", agent_id=SECOND, scene="profile", cell_type="preference")
print(f"Small talk is not stored: {memory.add('Thanks!', agent_id=FIRST)!r}")

for customer in (FIRST, SECOND):
    [best] = memory.search("How does the customer prefer to be contacted?", agent_id=customer, top_k=1)
    print(f"{customer}: {best['content']}")

# The rules that apply come first, whatever the limit.
for line in memory.recall_context("What happened with order 5512?", scene="ticket-88", agent_id=FIRST)["context"]:
    print(f"For the prompt: {line}")
print(f"Scenes: {', '.join(memory.scenes(FIRST))}")
