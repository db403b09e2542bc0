"""A coding assistant: rules for the task, what it learned earlier, and a handoff. Start `openmemo serve` first."""

from openmemo import Memory

memory = Memory(agent_id="coding-assistant", project="shop")

memory.add("The shop uses PostgreSQL 17, through SQLAlchemy.", scene="stack", cell_type="fact")
memory.write_memory("We chose Alembic for database migrations.", scene="stack", memory_type="decision")

# An agent cannot make a rule. It can ask for one.
proposed = memory.add("Every migration must be reversible.", mandatory=True, tags={"skill": ["migration"]})
print(f"The proposed rule is at {proposed.review_url} ({proposed.outcome})")

# On every turn: the rules that apply, then the memories that fit. Put this in the model's prompt.
print(memory.context("Write a database migration for orders", files=["shop/models.py"])["block"])

for hit in memory.recall("Which tool runs our migrations?", scene="stack", top_k=1):
    print(f"Recalled: {hit['content']}")

memory.handoff(
    progress="The migration for orders is written.",
    decisions="The new column is nullable, so no table is rewritten.",
    references="migrations/0007_orders.py",
    next_steps="Run it on staging.",
)
print(f"Next run: {memory.handoffs()[0]['next_steps'][0]}")
