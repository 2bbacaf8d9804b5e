// passdown's plugin for OpenCode 1 (`server`) and 2 (`setup`). `passdown init` writes this file and
// `passdown uninstall` removes it. It only carries events: `passdown hook opencode` decides.
import { spawn } from "node:child_process";

const COMMAND = ["passdown"];
const LEVEL = "project";
const OPTIONS = LEVEL === "project" ? [] : ["--level", LEVEL];
const GONE = "passdown is no longer where this file expects it, nor on PATH, so nothing is briefed or guarded.";
const TIMEOUT_MS = 600_000; // any event may have to stand up, which runs the project's own commands
// These go on working when passdown itself fails.
const READERS = new Set(["read", "grep", "glob", "list", "lsp", "skill", "question", "todoread", "todowrite"]);

const paragraphs = (...texts) => texts.filter(Boolean).join("\n\n");

async function run(cwd, event) {
  const result = await start(COMMAND, cwd, event);
  // The installation that wrote this file may have been replaced by one on PATH.
  return result.missing && COMMAND[0] !== "passdown" ? start(["passdown"], cwd, event) : result;
}

function start(command, cwd, event) {
  return new Promise((resolve) => {
    const [program, ...rest] = [...command, "hook", "opencode", "--event", event.hook, ...OPTIONS];
    const child = spawn(program, rest, { cwd, windowsHide: true });
    const result = { stdout: "", stderr: "" };
    const finish = (more) => {
      clearTimeout(timer);
      resolve({ ...result, ...more });
    };
    const timer = setTimeout(() => {
      child.kill("SIGKILL");
      finish({ stderr: "it timed out" });
    }, TIMEOUT_MS);
    for (const name of ["stdout", "stderr"]) {
      child[name]?.setEncoding("utf8").on("data", (text) => (result[name] += text));
    }
    child.on("error", (error) => finish({ missing: error.code === "ENOENT", stderr: error.message }));
    child.on("close", (code) => finish({ code }));
    child.stdin?.on("error", () => {}).end(JSON.stringify({ ...event, cwd }));
  });
}

// What both versions share. `parentOf` gives a session's parent, if it is a subagent's.
function connect(cwd, parentOf) {
  const roots = new Map();
  const notes = new Map(); // by tool call
  const news = new Map(); // by session: the reply to its last prompt

  async function rootOf(id) {
    if (!roots.has(id)) {
      const parent = await parentOf(id);
      roots.set(id, parent ? await rootOf(parent) : id);
    }
    return roots.get(id);
  }

  // Never throws: a failure comes back as `{ code, stderr }`.
  async function send(hook, input, output) {
    try {
      const sessionID = await rootOf(input.sessionID);
      const subagent = sessionID !== input.sessionID;
      const result = await run(cwd, { hook, input: { ...input, sessionID }, output, subagent });
      if (result.missing) return COMMAND[0] === "passdown" ? {} : { notice: GONE };
      return result.code === 0 ? JSON.parse(result.stdout.trim() || "{}") : { ...result, failed: true };
    } catch (error) {
      return { failed: true, stderr: String(error) };
    }
  }

  // A subagent's prompt is written by an agent, and its last message ends no turn.
  async function sendFromRoot(hook, input, output) {
    const root = await rootOf(input.sessionID).catch(() => undefined);
    return root === input.sessionID ? send(hook, input, output) : {};
  }

  async function prompted(hook, input, output) {
    const reply = await sendFromRoot(hook, input, output);
    news.set(input.sessionID, reply.context);
    return reply;
  }

  async function briefing(hook, sessionID) {
    const { context } = await send(hook, { sessionID });
    return paragraphs(context, news.get(sessionID));
  }

  async function gate(hook, call, input, output) {
    const reply = await send(hook, input, output);
    if (reply.code === 2 && reply.stderr) throw new Error(reply.stderr.trim());
    if (reply.failed && !READERS.has(input.tool)) {
      throw new Error(
        `passdown could not check this call, so it is refused (${reply.stderr.trim().slice(-300)}). ` +
          "Ask the person to run `passdown doctor`.",
      );
    }
    if (reply.context) notes.set(call, reply.context);
  }

  async function noteAfter(hook, call, input, output) {
    const note = paragraphs(notes.get(call), (await send(hook, input, output)).context);
    notes.delete(call);
    return note;
  }

  async function dispose() {
    await Promise.all([...new Set(roots.values())].map((sessionID) => send("dispose", { sessionID })));
  }

  return { sendFromRoot, prompted, briefing, gate, noteAfter, dispose };
}

// Shared, because a prompt that is sent while `opencode run` shuts down starts a second `server`.
const turns = new Map(); // by session: the prompt, the last text, and how the last step ended
const pending = new Set();
const update = (sessionID, fields) => Object.assign(turns.get(sessionID) ?? {}, fields);

async function server({ client, directory }) {
  const parentOf = async (id) => (await client.session.get({ path: { id } })).data.parentID;
  const passdown = connect(directory, parentOf);

  function show({ notice }) {
    if (notice) client.tui.showToast({ body: { message: notice, variant: "info" } }).catch(() => {});
  }

  // Version 1 has no stop hook, and a text does not say whether a tool call follows it. So the
  // question is put once the session is idle, and not after an interruption or an error.
  async function idle(sessionID) {
    if (!turns.has(sessionID)) return;
    const { reason, text = "", prompt } = turns.get(sessionID);
    turns.delete(sessionID);
    const hook = reason === "stop" ? "text.complete" : "event:session.idle";
    const reply = await passdown.sendFromRoot(hook, { sessionID }, { text });
    show(reply);
    if (!reply.continue) return;
    const parts = [{ type: "text", text: reply.continue, synthetic: true }];
    const body = { agent: prompt.agent, model: prompt.model, parts };
    await client.session.prompt({ path: { id: sessionID }, body });
  }

  return {
    "experimental.chat.system.transform": async ({ sessionID }, output) => {
      const text = sessionID && (await passdown.briefing("system.transform", sessionID));
      if (text) output.system.push(text);
    },
    "chat.message": async ({ sessionID }, output) => {
      const parts = output.parts.filter((part) => part.type === "text" && !part.synthetic);
      turns.set(sessionID, { prompt: output.message });
      if (parts.length) show(await passdown.prompted("chat.message", { sessionID }, { parts }));
    },
    "tool.execute.before": (input, output) => passdown.gate("tool.execute.before", input.callID, input, output),
    "tool.execute.after": async (input, output) => {
      const note = await passdown.noteAfter("tool.execute.after", input.callID, input, output);
      if (note && typeof output?.output === "string") output.output += `\n\n${note}`;
      else if (note) output?.content?.push({ type: "text", text: note }); // an MCP tool's result
    },
    "experimental.text.complete": async ({ sessionID }, { text }) => {
      update(sessionID, { text });
    },
    event: async ({ event: { type, properties } }) => {
      const part = properties?.part;
      if (part?.type === "step-finish") update(part.sessionID, { reason: part.reason });
      if (type !== "session.idle") return;
      const work = idle(properties.sessionID).catch(() => {});
      pending.add(work);
      work.then(() => pending.delete(work));
    },
    dispose: async () => {
      while (pending.size) await Promise.all(pending); // `opencode run` exits as soon as it is idle
      await passdown.dispose();
    },
  };
}

async function setup({ location, session, tool }) {
  const passdown = connect(location.directory, async (sessionID) => (await session.get({ sessionID })).parentID);

  async function lastText(sessionID) {
    const messages = await session.context({ sessionID }).catch(() => []);
    const content = messages.findLast((message) => message.type === "assistant")?.content ?? [];
    return content.findLast((part) => part.type === "text")?.text ?? "";
  }

  await session.hook("context", async ({ sessionID, system }) => {
    const text = await passdown.briefing("context", sessionID);
    if (text) system.push({ type: "text", text });
  });
  await session.hook("prompt", async ({ sessionID, prompt }) => {
    await passdown.prompted("prompt", { sessionID, prompt: { text: prompt.text } });
  });
  await tool.hook("execute.before", (call) => passdown.gate("execute.before", call.id, call));
  await tool.hook("execute.after", async (call) => {
    const { result, error, ...input } = call;
    const output = { metadata: result?.metadata, error: error?.message };
    const text = await passdown.noteAfter("execute.after", call.id, input, output);
    if (!text || !result) return;
    const content = result.content ?? JSON.stringify(result.output ?? "");
    const parts = typeof content === "string" ? [{ type: "text", text: content }] : content;
    call.result = { ...result, content: [...parts, { type: "text", text }] };
  });
  await session.hook("experimental.idle", async ({ sessionID, background }) => {
    const output = { text: await lastText(sessionID) };
    const reply = await passdown.sendFromRoot("experimental.idle", { sessionID, background }, output);
    if (reply.continue) await session.synthetic({ sessionID, text: reply.continue });
  });
  return passdown.dispose;
}

export default { id: "passdown", server, setup };
// Written by passdown init (f90b5b06789a)
