"""A help desk: one agent serves many customers, follows their changes, and erases one. Start `openmemo serve` first."""

import time

from openmemo import Memory

desk = Memory(agent_id="support")
FIRST, SECOND, THIRD = "customer-1041", "customer-2207", "customer-3350"

# Without a user_id, this is about nobody, so it serves every customer.
desk.add("Damaged orders are replaced free of charge.")
desk.add("The customer prefers email to phone calls.", user_id=FIRST, cell_type="preference")
desk.add("Order 5512 arrived damaged, and a replacement was sent.", user_id=FIRST, scene="ticket-88")
desk.add("The customer wants to be called by phone.", user_id=SECOND, cell_type="preference")
desk.add("The customer lives at 14 Rua das Flores, Porto.", user_id=THIRD, observed_at="2025-01-10T09:00:00Z")
print(f"Small talk is not stored: {desk.add('Thanks!', user_id=FIRST)!r}")

for customer in (FIRST, SECOND):
    [best] = desk.search("How does the customer prefer to be contacted?", user_id=customer, top_k=1)
    print(f"{customer}: {best['content']}")

# The rules that apply come first, whatever the limit.
for line in desk.recall_context("What happened with order 5512?", user_id=FIRST)["context"]:
    print(f"For the prompt: {line}")

# Months later. The worker ends the old address a moment after the write.
mover = desk.using(user_id=THIRD)
mover.add("The customer has moved to 3 Veldstraat, Ghent.", observed_at="2025-09-02T09:00:00Z")
for _ in range(120):
    if not any("Porto" in cell["content"] for cell in mover.list()):
        break
    time.sleep(0.5)
print(f"Now: {mover.search('Where does the customer live?')[0]['content']}")
before = mover.search("Where did the customer live before?")[0]
print(f"Before: {before['content']} ({before['why'][0]})")
print(f"Conflicts for a person to settle: {mover.stats()['unresolved_conflicts']}")

# These need a key made with `openmemo key create --end-users`, or the one that `serve` leaves on its own machine.
print(f"Exported: {len(desk.export_user(THIRD)['cells'])} entries")
print(f"Erased: {desk.erase_user(THIRD, reason='They asked to be forgotten.')['cells']} entries")
print(f"Left: {', '.join(row['user_id'] for row in desk.end_users())}")
