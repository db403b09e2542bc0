"""Conversations with the real coding agents, each in a home of its own, with the scripted model on loopback."""

import json
import os
import pty
import subprocess
import termios
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any, Self

import psutil

from bench.scripted_model import Call, ScriptedModel
from bench.server import OPENMEMO, wait_for

PATIENCE = 120
QUIET = dict.fromkeys(("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_AUTOUPDATER", "DO_NOT_TRACK"), "1")


class Conversation:
    """One process that speaks JSON lines. A subclass knows one host's protocol and tools."""

    name: str  # As `openmemo connect` has it.
    program: str
    own_file: str  # The instruction file that it loads.
    memory_write: str

    def __init__(self, model: ScriptedModel, home: Path, folder: Path) -> None:
        self.model, self.home, self.folder = model, home, folder
        self.environment = {"PATH": os.environ["PATH"], "HOME": str(home), **QUIET}
        self.lines: SimpleQueue[str] = SimpleQueue()
        self.sent = 0
        self.refused = 0  # Times that it asked the person for leave, who always says no.

    def run(self, *command: str, **variables: str) -> str:
        options: dict[str, Any] = {"cwd": self.folder, "input": "", "text": True, "capture_output": True}
        done = subprocess.run(command, env=self.environment | variables, timeout=400, **options)
        if done.returncode:
            raise RuntimeError(f"{command}: {done.stdout}{done.stderr}")
        return done.stdout

    def connect(self, url: str, key: str) -> Self:
        self.run(OPENMEMO, "connect", self.name, OPENMEMO_URL=url, OPENMEMO_API_KEY=key)
        return self

    def launch(self, *arguments: str, **variables: str) -> None:
        with (self.home / "errors.log").open("a") as errors:
            pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": errors}
            environment = self.environment | variables
            self.process = subprocess.Popen(
                [self.program, *arguments], env=environment, cwd=self.folder, text=True, **pipes
            )
        threading.Thread(target=self.listen, daemon=True).start()

    def listen(self) -> None:
        for line in self.process.stdout or ():
            self.lines.put(line)
        self.lines.put("")

    def send(self, **message: Any) -> None:
        print(json.dumps(message), file=self.process.stdin, flush=True)

    def wait_for(self, wanted: Callable[[dict[str, Any]], object]) -> dict[str, Any]:
        while line := self.lines.get(timeout=PATIENCE):
            if line.startswith("{") and wanted(message := json.loads(line)):
                return message
            if line.startswith("{") and message.get("method") == "session/request_permission":
                self.refused += 1
                [no] = (option for option in message["params"]["options"] if option["kind"] == "reject_once")
                outcome = {"outcome": "selected", "optionId": no["optionId"]}
                self.send(jsonrpc="2.0", id=message["id"], result={"outcome": outcome})
            elif line.startswith("{") and message.get("request", {}).get("subtype") == "can_use_tool":
                self.refused += 1
                answer = {"request_id": message["request_id"], "response": {"behavior": "deny", "message": "No."}}
                self.send(type="control_response", response={"subtype": "success", **answer})
        raise RuntimeError(f"{self.program} ended: {(self.home / 'errors.log').read_text()[-2000:]}")

    def request(self, method: str, **params: Any) -> Any:
        self.sent += 1
        self.send(jsonrpc="2.0", id=self.sent, method=method, params=params)
        reply = self.wait_for(lambda message: message.get("id") == self.sent and "method" not in message)
        if "error" in reply:
            raise RuntimeError(f"{self.program} refused {method}: {reply['error']}")
        return reply["result"]

    def turn(self, prompt: str, *calls: Call | None) -> list[str]:
        """Say something, have the model make these calls, and return the prompt of each model call."""
        self.model.script, self.model.heard = list(calls), []
        self.say(prompt)
        return self.model.heard

    def compact(self) -> None:
        self.turn("/compact")

    def start(self) -> None:
        raise NotImplementedError

    def say(self, prompt: str) -> None:
        raise NotImplementedError

    def shell(self, command: str) -> Call:
        raise NotImplementedError

    def read(self, path: str) -> Call:
        raise NotImplementedError

    def write(self, path: str) -> Call:
        """Change a file that holds the line `old`."""
        raise NotImplementedError

    def delegate(self, task: str) -> Call:
        """To a subagent that has no instruction files, where the host has such."""
        raise NotImplementedError

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        with suppress(psutil.NoSuchProcess):
            for process in [*psutil.Process(self.process.pid).children(recursive=True), self.process]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        self.process.wait()


class ClaudeCode(Conversation):
    name, program, own_file, memory_write = "claude-code", "claude", "CLAUDE.md", "mcp__openmemo__memory_write"

    def start(self) -> None:
        streaming = ["--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]
        allowed = ["--allowedTools", "Bash,Read,Write,Edit,Agent,mcp__openmemo", "--permission-prompt-tool", "stdio"]
        variables = {"ANTHROPIC_API_KEY": "none", "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1"}
        self.launch("-p", *streaming, *allowed, ANTHROPIC_BASE_URL=self.model.url, **variables)

    def say(self, prompt: str) -> None:
        self.send(type="user", message={"role": "user", "content": prompt})
        self.wait_for(lambda message: message["type"] == "result")

    def shell(self, command: str) -> Call:
        return "Bash", {"command": command}

    def read(self, path: str) -> Call:
        return "Read", {"file_path": str(self.folder / path)}

    def write(self, path: str) -> Call:
        return "Edit", {"file_path": str(self.folder / path), "old_string": "old", "new_string": "old, and new"}

    def delegate(self, task: str) -> Call:
        return "Agent", {"description": "Help", "prompt": task, "subagent_type": "Explore"}


class Codex(Conversation):
    name, program, own_file, memory_write = "codex", "codex", "AGENTS.md", "mcp__openmemo.memory_write"

    def start(self) -> None:
        provider = f'{{name="local", base_url="{self.model.url}/v1", wire_api="responses"}}'
        settings = [f"model_providers.local={provider}", "model_provider=local", "model=scripted"]
        settings += ["analytics.enabled=false", "features.plugins=false", "check_for_update_on_startup=false"]
        (self.home / ".codex").mkdir(exist_ok=True)
        self.launch("app-server", *(part for setting in settings for part in ("-c", setting)))
        self.request("initialize", clientInfo={"name": "bench", "version": "1"})
        self.send(method="initialized")
        self.trust_hooks()
        options = {"cwd": str(self.folder), "approvalPolicy": "never", "sandbox": "danger-full-access"}
        self.thread = self.request("thread/start", **options)["thread"]["id"]

    def trust_hooks(self) -> None:
        """As a person does under /hooks."""
        [listed] = self.request("hooks/list", cwds=[str(self.folder)])["data"]
        with (self.home / ".codex/config.toml").open("a") as config:
            for hook in (hook for hook in listed["hooks"] if hook["trustStatus"] != "trusted"):
                config.write(f'\n[hooks.state.{json.dumps(hook["key"])}]\ntrusted_hash = "{hook["currentHash"]}"\n')

    def say(self, prompt: str) -> None:
        self.request("turn/start", threadId=self.thread, input=[{"type": "text", "text": prompt}])
        self.finish_turn()

    def compact(self) -> None:
        self.request("thread/compact/start", threadId=self.thread)
        self.finish_turn()

    def finish_turn(self) -> None:
        self.wait_for(lambda said: said.get("method") == "turn/completed" and said["params"]["threadId"] == self.thread)

    def shell(self, command: str) -> Call:
        return "exec_command", {"cmd": command, "login": False}

    def read(self, path: str) -> Call:
        return self.shell(f"cat {path}")

    def write(self, path: str) -> Call:
        return self.shell(
            f"apply_patch <<'EOF'\n*** Begin Patch\n*** Update File: {path}\n@@\n old\n+new\n*** End Patch\nEOF"
        )

    def delegate(self, task: str) -> Call:
        return "multi_agent_v1.spawn_agent", {"message": task}


class AgentClientProtocol(Conversation):
    def open_session(self) -> None:
        self.request("initialize", protocolVersion=1, clientCapabilities={})
        self.session = self.request("session/new", cwd=str(self.folder), mcpServers=[])["sessionId"]

    def say(self, prompt: str) -> None:
        self.request("session/prompt", sessionId=self.session, prompt=[{"type": "text", "text": prompt}])

    def shell(self, command: str) -> Call:
        return "bash", {"command": command, "description": "Run it"}


class Copilot(AgentClientProtocol):
    name, program, own_file, memory_write = "copilot", "copilot", "AGENTS.md", "openmemo-memory_write"

    def start(self) -> None:
        (self.home / ".copilot").mkdir(exist_ok=True)
        (self.home / ".copilot/config.json").write_text(json.dumps({"trustedFolders": [str(self.folder)]}))
        provider = {"COPILOT_PROVIDER_BASE_URL": f"{self.model.url}/v1", "COPILOT_MODEL": "scripted"}
        cache = str(self.home.parent / "cache")  # It unpacks itself there.
        self.launch("--acp", "--allow-all", COPILOT_OFFLINE="true", XDG_CACHE_HOME=cache, **provider)
        self.open_session()

    def read(self, path: str) -> Call:
        return "view", {"path": str(self.folder / path)}

    def write(self, path: str) -> Call:
        return "edit", {"path": str(self.folder / path), "old_str": "old", "new_str": "old, and new"}

    def delegate(self, task: str) -> Call:
        return "task", {"name": "help", "description": "Help", "prompt": task, "agent_type": "explore"}


class OpenCode(AgentClientProtocol):
    name, program, own_file, memory_write = "opencode", "opencode", "AGENTS.md", "openmemo_memory_write"

    def start(self) -> None:
        options = {"baseURL": f"{self.model.url}/v1", "apiKey": "none"}
        local = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"scripted": {}}}
        config = {"provider": {"local": local}, "model": "local/scripted", "permission": "allow", "autoupdate": False}
        quiet = (f"OPENCODE_DISABLE_{name}" for name in ("MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"))
        variables = dict.fromkeys(quiet, "1") | {"npm_config_offline": "true"}
        self.launch("acp", OPENCODE_CONFIG_CONTENT=json.dumps(config), **variables)
        self.open_session()

    def read(self, path: str) -> Call:
        return "read", {"filePath": str(self.folder / path)}

    def write(self, path: str) -> Call:
        return "edit", {"filePath": str(self.folder / path), "oldString": "old", "newString": "old, and new"}

    def delegate(self, task: str) -> Call:
        return "task", {"description": "Help", "prompt": task, "subagent_type": "explore"}


class Gemini(Conversation):
    """At a terminal: its other modes either end after one prompt, or run no hook for a tool."""

    name, program, own_file, memory_write = "gemini", "gemini", "GEMINI.md", "mcp_openmemo_memory_write"

    def start(self) -> None:
        self.turns = self.home / "turns"
        self.turns.touch()
        settings: dict[str, Any] = {
            "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": False}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "tools": {"useRipgrep": False},
            "ui": {"showSpinner": False},
        }
        path = self.home / ".gemini/settings.json"
        path.parent.mkdir(exist_ok=True)
        settings |= json.loads(path.read_text()) if path.exists() else {}
        ending = {"type": "command", "command": f"echo >> {self.turns}"}
        settings["hooks"] = settings.get("hooks", {}) | {"AfterAgent": [{"hooks": [ending]}]}
        path.write_text(json.dumps(settings))
        self.terminal, inner = pty.openpty()
        termios.tcsetwinsize(inner, (40, 120))
        variables = {"GOOGLE_GEMINI_BASE_URL": self.model.url, "GEMINI_API_KEY": "none", "TERM": "xterm-256color"}
        streams: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), inner)
        command = ["gemini", "--yolo", "-m", "gemini-2.5-pro"]
        self.process = subprocess.Popen(
            command, env=self.environment | variables, cwd=self.folder, text=True, **streams
        )
        os.close(inner)
        self.screen, self.drawn_at = b"", time.monotonic()
        threading.Thread(target=self.listen, daemon=True).start()
        self.wait_until(lambda: b"Type your message" in self.screen, quiet=2)

    def listen(self) -> None:
        with suppress(OSError), os.fdopen(self.terminal, "rb", buffering=0) as terminal:
            while drawn := terminal.read(65536):
                self.screen, self.drawn_at = self.screen[-20_000:] + drawn, time.monotonic()

    def wait_until(self, done: Callable[[], object], quiet: float = 0.2) -> None:
        try:
            wait_for(lambda: done() and time.monotonic() - self.drawn_at > quiet, PATIENCE)
        except AssertionError:
            raise RuntimeError(f"Gemini shows: {self.screen[-3000:].decode(errors='replace')}") from None

    def type(self, text: str) -> None:
        self.screen = b""
        os.write(self.terminal, f"\x1b[200~{text} \x1b[201~".encode())
        self.wait_until(lambda: self.screen)
        os.write(self.terminal, b"\r")

    def say(self, prompt: str) -> None:
        before, requests = self.turns.stat().st_size, len(self.model.requests)
        self.type(prompt)
        with suppress(AssertionError):
            wait_for(lambda: len(self.model.requests) > requests, 10)
        if len(self.model.requests) == requests:  # On a busy machine it takes Enter for a part of the pasted text.
            os.write(self.terminal, b"\r")
        self.wait_until(lambda: self.turns.stat().st_size > before or b"needs your consent" in self.screen)
        if self.turns.stat().st_size == before:
            self.refused += 1
            os.write(self.terminal, b"\x1b")

    def compact(self) -> None:
        self.model.prompt_tokens = 400_000  # Or it would find that a summary saves nothing.
        self.turn("Take stock")
        self.model.prompt_tokens = 1
        self.type("/compress")
        self.wait_until(lambda: b"history compressed" in self.screen)

    def shell(self, command: str) -> Call:
        return "run_shell_command", {"command": command}

    def read(self, path: str) -> Call:
        return "read_file", {"file_path": path}

    def write(self, path: str) -> Call:
        return "write_file", {"file_path": path, "content": "old, and new\n"}

    def delegate(self, task: str) -> Call:
        return "invoke_agent", {"agent_name": "generalist", "prompt": task}


CODING_AGENTS = {host.name: host for host in (ClaudeCode, Codex, Gemini, Copilot, OpenCode)}
