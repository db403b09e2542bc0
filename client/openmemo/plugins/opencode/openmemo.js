// OpenMemo as an OpenCode plugin. `openmemo connect opencode` writes this file, with the command of its hook.
import { execFile } from "node:child_process";

const COMMAND = [];

function ask(event) {
  return new Promise((resolve) => {
    const child = execFile(COMMAND[0], COMMAND.slice(1), { timeout: 20_000, maxBuffer: 2 ** 28 }, (failure, out, errors) => {
      try {
        if (failure) throw failure;
        resolve(JSON.parse(out));
      } catch (cause) {
        const warning = `OpenMemo's client failed: ${errors?.trim().slice(-500) || cause.message} The rules are unknown.`;
        resolve({ warning, context: `Tell the user this: ${warning}` });
      }
    });
    child.stdin.on("error", () => {}); // The callback above reports it.
    child.stdin.end(JSON.stringify(event));
  });
}

export const OpenMemo = async ({ client, directory }) => {
  const parents = new Map();
  const discovered = new Map();

  async function briefing(name, session, fields) {
    const place = { session_id: session, parent_id: parents.get(session), cwd: directory };
    const answer = await ask({ hook_event_name: name, ...place, ...fields });
    if (answer.warning) client?.tui?.showToast({ body: { message: answer.warning, variant: "warning" } }).catch(() => {});
    return answer;
  }

  return {
    async event({ event: { type, properties } }) {
      if (type === "session.created") parents.set(properties.info.id, properties.info.parentID);
      if (type === "session.compacted") await briefing("compacted", properties.sessionID);
    },

    async "chat.message"({ sessionID }, { message, parts }) {
      const said = parts.filter((part) => !part.synthetic).map((part) => part.text ?? part.source?.path ?? "");
      const { context } = await briefing("prompt", sessionID, { prompt: said.join("\n") });
      const id = `${parts.at(-1)?.id ?? "prt_"}m`; // Parts are in the order of their ids.
      if (context) parts.push({ id, sessionID, messageID: message.id, type: "text", text: context, synthetic: true });
    },

    // A folder's own AGENTS.md comes with the output of a tool, until that is pruned.
    async "experimental.chat.messages.transform"(_, { messages }) {
      const parts = messages.flatMap(({ parts }) => parts).filter((part) => !part.state?.time?.compacted);
      const texts = parts.map((part) => (part.synthetic ? part.text : part.state?.output) ?? "");
      const found = texts.flatMap((text) => text.match(/^<system-reminder>\nInstructions from: [^]*/m) ?? []);
      discovered.set(messages[0]?.info.sessionID, found);
    },

    async "experimental.chat.system.transform"({ sessionID }, { system }) {
      if (!sessionID) return;
      const loaded = [...system, ...(discovered.get(sessionID) ?? [])].join("\n");
      const { context } = await briefing("model", sessionID, { system: loaded });
      if (context) system.push(context);
    },

    async "tool.execute.before"({ tool, sessionID }, { args }) {
      const { denial } = await briefing("tool", sessionID, { tool_name: tool, tool_input: args });
      if (denial) throw new Error(denial);
    },
  };
};
