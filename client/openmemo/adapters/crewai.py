"""Rules in every model call of a CrewAI agent, and a check before each of its tool calls."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from crewai import hooks

from openmemo.adapters.connecting import connected
from openmemo.briefing.briefer import DENIAL, stops_once
from openmemo.briefing.tool_calls import describe, is_ours
from openmemo.errors import RulesUnknown
from openmemo.governed import NOT_THE_SAME_AS_NONE, notice
from openmemo.memory import Memory
from openmemo.rulebook import Rule
from openmemo.rules.block import rules_section

ADDED = re.compile(r"\n*<openmemo>\n.*\n</openmemo>", re.S)
RECENT_CALLS, MOST_TASKS = 50, 1000


@dataclass
class _Work:
    """One agent at one task."""

    calls: list[tuple[str, list[str]]] = field(default_factory=list)
    read: set[tuple[str, str]] = field(default_factory=set)  # The rules of its last model call, with their texts.
    denials: dict[str, str] = field(default_factory=dict)  # By the text of the call, until the model is told.
    cautions: dict[str, str] = field(default_factory=dict)  # Likewise, for calls that were let through.


class OpenMemoHooks:
    """CrewAI's hooks are global: `register()` before a crew starts, or use this in a `with` block."""

    def __init__(self, agent_id: str | None = None, *, memory: Memory | None = None, **options: Any) -> None:
        self.memory = connected(agent_id, memory, options)
        self.memory.host = "crewai"
        self._work: dict[tuple[object, object], _Work] = {}

    def register(self) -> "OpenMemoHooks":
        self.unregister()
        hooks.register_before_llm_call_hook(self.before_llm_call)
        hooks.register_before_tool_call_hook(self.before_tool_call)
        hooks.register_after_tool_call_hook(self.after_tool_call)
        return self

    def unregister(self) -> None:
        hooks.unregister_before_llm_call_hook(self.before_llm_call)
        hooks.unregister_before_tool_call_hook(self.before_tool_call)
        hooks.unregister_after_tool_call_hook(self.after_tool_call)

    def __enter__(self) -> "OpenMemoHooks":
        return self.register()

    def __exit__(self, *exception: object) -> None:
        self.unregister()

    def before_llm_call(self, context: Any) -> None:
        """Put the rules of the task and its tool calls in the first message, in place of the last call's."""
        if not (context.agent and context.messages):  # CrewAI's own, such as one that summarises.
            return
        work, first = self._work_of(context), context.messages[0]
        if isinstance(first["content"], str):
            first["content"] = ADDED.sub("", first["content"])
        prompts = [said["content"] for said in context.messages if said["role"] == "user"]
        task = "\n".join(prompt for prompt in prompts[:1] + prompts[1:][-RECENT_CALLS:] if isinstance(prompt, str))
        text = "\n".join([task, *(text for text, _ in work.calls)])
        paths = [path for _, named in work.calls for path in named]
        try:
            found = self.memory.context(text, files=paths, query=getattr(context.task, "description", task))
            block, work.read = found["block"], {(rule["id"], rule["content"]) for rule in found["rules"]}
        except RulesUnknown as error:
            self.memory.warn(str(error))
            block = notice(f"{error} {NOT_THE_SAME_AS_NONE}")
        if block and isinstance(first["content"], str):
            first["content"] += f"\n\n<openmemo>\n{block}\n</openmemo>"
        elif block:
            context.messages.insert(0, {"role": "system", "content": f"<openmemo>\n{block}\n</openmemo>"})

    def before_tool_call(self, context: Any) -> bool | None:
        """Stop a call that a guard forbids; and once, one that brings a critical rule that the model has not read."""
        work, call = self._work_of(context), (context.tool_name, context.tool_input)
        try:
            verdict = self.memory.check_tool(*call)
        except RulesUnknown:  # The model call has said so.
            return None
        if not verdict.may_run:
            work.denials[repr(call)] = verdict.message
            return False
        if verdict.message:
            work.cautions[repr(call)] = verdict.message
        if is_ours(context.tool_name):
            return None
        text, paths = describe(*call, Path.cwd(), Path.cwd())
        work.calls[:] = [*work.calls[-RECENT_CALLS:], (text, paths)]
        try:
            rules = [] if verdict.outcome == "allowed" else map(Rule.of, self.memory.rules(text, files=paths))
        except RulesUnknown:
            return None
        if unread := [rule for rule in rules if stops_once(rule) and (rule.id, rule.content) not in work.read]:
            work.denials[repr(call)] = DENIAL + rules_section(unread)
            return False
        return None

    def after_tool_call(self, context: Any) -> str | None:
        """CrewAI tells the model only that a hook blocked the call."""
        work, call = self._work_of(context), repr((context.tool_name, context.tool_input))
        caution = work.cautions.pop(call, None)
        return work.denials.pop(call, None) or (caution and f"{context.tool_result}\n\n{caution}")

    def _work_of(self, context: Any) -> _Work:
        key = getattr(context.agent, "id", None), getattr(context.task, "id", None)
        if len(self._work) > MOST_TASKS:
            self._work.pop(next(iter(self._work)), None)
        return self._work.setdefault(key, _Work())
