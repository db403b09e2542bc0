"""The SDK for asyncio. Each call runs in a thread, so it has the same spool and the same copy of the rules."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from openmemo.memory import Memory

P = ParamSpec("P")
R = TypeVar("R")


def awaited(
    method: Callable[Concatenate[Memory, P], R],
) -> Callable[Concatenate[AsyncMemory, P], Coroutine[Any, Any, R]]:
    async def call(self: AsyncMemory, /, *arguments: P.args, **options: P.kwargs) -> R:
        return await asyncio.to_thread(method, self.memory, *arguments, **options)

    wraps(method)(call)
    return call


class AsyncMemory:
    """It takes the arguments of `Memory`, and has its methods."""

    def __init__(self, *arguments: Any, memory: Memory | None = None, **options: Any) -> None:
        self.memory = memory or Memory(*arguments, **options)

    def using(self, **identity: str | None) -> AsyncMemory:
        """Return the same connection, for another agent, end user, project, session or git branch."""
        return AsyncMemory(memory=self.memory.using(**identity))

    async def __aenter__(self) -> AsyncMemory:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    assemble = awaited(Memory.assemble)
    set_block = awaited(Memory.set_block)
    delete_block = awaited(Memory.delete_block)
    blocks = awaited(Memory.blocks)
    log_turn = awaited(Memory.log_turn)
    turns = awaited(Memory.turns)
    ingest = awaited(Memory.ingest)
    documents = awaited(Memory.documents)
    document = awaited(Memory.document)
    delete_document = awaited(Memory.delete_document)
    context = awaited(Memory.context)
    rules = awaited(Memory.rules)
    guardrail = awaited(Memory.guardrail)
    check_tool = awaited(Memory.check_tool)
    check_command = awaited(Memory.check_command)
    request_exception = awaited(Memory.request_exception)
    violations = awaited(Memory.violations)
    detect = awaited(Memory.detect)
    block = awaited(Memory.block)
    search = awaited(Memory.search)
    search_projects = awaited(Memory.search_projects)
    recall = awaited(Memory.recall)
    recall_context = awaited(Memory.recall_context)
    reconstruct = awaited(Memory.reconstruct)
    summaries = awaited(Memory.summaries)
    get = awaited(Memory.get)
    history = awaited(Memory.history)
    list = awaited(Memory.list)
    handoffs = awaited(Memory.handoffs)
    receipts = awaited(Memory.receipts)
    reviews = awaited(Memory.reviews)
    scenes = awaited(Memory.scenes)
    stats = awaited(Memory.stats)
    write = awaited(Memory.write)
    add = awaited(Memory.add)
    write_memory = awaited(Memory.write_memory)
    save_turn = awaited(Memory.save_turn)
    update = awaited(Memory.update)
    propose = awaited(Memory.propose)
    flag = awaited(Memory.flag)
    remove = awaited(Memory.remove)
    delete = awaited(Memory.delete)
    put = awaited(Memory.put)
    discard = awaited(Memory.discard)
    handoff = awaited(Memory.handoff)
    feedback = awaited(Memory.feedback)
    wake = awaited(Memory.wake)
    maintain = awaited(Memory.maintain)
    end_users = awaited(Memory.end_users)
    export_user = awaited(Memory.export_user)
    erase_user = awaited(Memory.erase_user)
    drain = awaited(Memory.drain)
    close = awaited(Memory.close)
