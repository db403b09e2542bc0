from typing import Any

from openmemo.memory import Memory


def connected(agent_id: str | None, memory: Memory | None, options: dict[str, Any]) -> Memory:
    """Return a connection of the adapter's own. A `user_id` among the options counts beside a `memory` too."""
    return (memory or Memory(agent_id=agent_id, **options)).using(agent_id=agent_id, user_id=options.get("user_id"))
