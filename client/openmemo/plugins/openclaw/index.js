// OpenMemo as an OpenClaw memory plugin. `openmemo connect openclaw` copies it, and writes bridge.json beside it.
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";

const { command, tools } = JSON.parse(readFileSync(new URL("./bridge.json", import.meta.url), "utf8"));

function ask(event, timeout = 10_000) {
  return new Promise((resolve) => {
    const child = execFile(command[0], command.slice(1), { timeout, maxBuffer: 2 ** 28 }, (failure, out, errors) => {
      try {
        if (failure) throw failure;
        resolve(JSON.parse(out));
      } catch (cause) {
        const error = `OpenMemo's client failed: ${errors?.trim().slice(-500) || cause.message}`;
        resolve(event.event === "call" ? { error } : { warning: `${error} The rules are unknown.` });
      }
    });
    child.stdin.on("error", () => {}); // The callback above reports it.
    child.stdin.end(JSON.stringify(event));
  });
}

const place = (context) => ({
  host: "openclaw",
  session: context?.sessionId ?? context?.sessionKey,
  cwd: context?.workspaceDir,
});

export default {
  id: "openmemo",
  name: "OpenMemo",
  kind: "memory",
  register(api) {
    async function briefing(event, context) {
      const answer = await ask({ ...event, ...place(context) });
      if (answer.warning) api.logger.warn(answer.warning);
      return answer;
    }

    api.on("before_prompt_build", async (event, context) => {
      const text = event.currentUserMessage ?? event.prompt;
      const { context: said = "", warning } = await briefing({ event: "prompt", text }, context);
      // Nobody in a chat reads the log, so the agent is the only way to the person.
      return { prependSystemContext: said + (warning ? `Tell the user this: ${warning}\n` : "") };
    });

    api.on("before_tool_call", async (event, context) => {
      const input = { ...event.params, derived_paths: event.derivedPaths };
      const call = { event: "tool", tool: event.toolName, arguments: input, can_ask: true };
      const { denial, question } = await briefing(call, context);
      if (denial) return { block: true, blockReason: denial };
      const asked = { title: "A rule needs your consent", description: question?.slice(0, 512) };
      return question ? { requireApproval: { ...asked, allowedDecisions: ["allow-once", "deny"] } } : undefined;
    });

    for (const tool of tools) {
      const forSession = (context) => ({
        ...tool,
        label: tool.name,
        async execute(_id, input) {
          const result = await ask({ event: "call", tool: tool.name, arguments: input, ...place(context) }, 70_000);
          return { content: [{ type: "text", text: JSON.stringify(result) }], details: result };
        },
      });
      api.registerTool(forSession, { name: tool.name });
    }
  },
};
