// passdown's extension for pi. `passdown init` writes this file and `passdown uninstall` removes
// it. It only carries events: `passdown hook pi` decides.
import { spawn } from "node:child_process";

const COMMAND = ["passdown"];
const LEVEL = "project";
const OPTIONS = LEVEL === "project" ? [] : ["--level", LEVEL];
const GONE = "passdown is no longer where this file expects it, nor on PATH, so nothing is briefed or guarded.";
const TIMEOUT_MS = 600_000; // any event may have to stand up, which runs the project's own commands
// These go on working when passdown itself fails.
const READERS = new Set(["read", "grep", "find", "ls"]);
// A project's copy of this file and a run's may both be loaded. One acts for each session.
const owners = (globalThis[Symbol.for(`passdown.owners.${LEVEL}`)] ??= new Map());

function start(command, cwd, payload) {
  return new Promise((resolve) => {
    const [program, ...rest] = [...command, "hook", "pi", "--event", payload.event.type, ...OPTIONS];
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
    child.stdin?.on("error", () => {}).end(JSON.stringify(payload));
  });
}

// Never throws: a failure comes back as `{ failed, code, stderr }`.
async function send(event, ctx) {
  try {
    const { cwd, hasUI, sessionManager } = ctx;
    const session = { sessionId: sessionManager.getSessionId(), sessionFile: sessionManager.getSessionFile() };
    const payload = { event, ctx: { cwd, hasUI, ...session } };
    let result = await start(COMMAND, cwd, payload);
    // The installation that wrote this file may have been replaced by one on PATH.
    if (result.missing && COMMAND[0] !== "passdown") result = await start(["passdown"], cwd, payload);
    if (result.missing && COMMAND[0] !== "passdown" && event.type === "session_start" && hasUI) ctx.ui.notify(GONE, "warning");
    if (result.missing) return {};
    if (result.code !== 0) return { ...result, failed: true };
    const reply = JSON.parse(result.stdout.trim() || "{}");
    if (reply.notice && hasUI) ctx.ui.notify(reply.notice, "info");
    return reply;
  } catch (error) {
    return { failed: true, stderr: String(error) };
  }
}

const message = (content) => ({ customType: "passdown", content, display: false });

function lastAnswer(ctx) {
  return ctx.sessionManager.getBranch().findLast((entry) => entry.message?.role === "assistant")?.message;
}

export default function (pi) {
  if (process.env.PASSDOWN_PI_EXTENSION === "off") return; // a baseline run

  function on(name, handler) {
    pi.on(name, (event, ctx) => {
      const session = ctx.sessionManager.getSessionId();
      if (!owners.has(session)) owners.set(session, pi);
      return owners.get(session) === pi ? handler(event, ctx) : undefined;
    });
  }

  function tell({ context }, deliverAs = "nextTurn") {
    if (context) pi.sendMessage(message(context), { deliverAs });
  }

  on("session_start", async (event, ctx) => {
    // `pi --continue` gives the same reason as a new session does.
    tell(await send({ ...event, resumed: Boolean(lastAnswer(ctx)) }, ctx));
  });

  on("input", async ({ type, text, source, streamingBehavior }, ctx) => {
    if (source !== "extension") tell(await send({ type, text, source }, ctx), streamingBehavior);
  });

  // In the system prompt, the briefing outlasts a compaction and a move to another branch.
  on("before_agent_start", async ({ type, systemPromptOptions: prompt }, ctx) => {
    const { context } = await send({ type }, ctx);
    if (!context) return;
    if (prompt.forceSystemPrompt) prompt.forceSystemPrompt += `\n\n${context}`;
    else prompt.sections.passdown = context;
  });

  on("tool_call", async (event, ctx) => {
    const reply = await send(event, ctx);
    if (reply.code === 2 && reply.stderr) return { block: true, reason: reply.stderr.trim() };
    if (!reply.failed || READERS.has(event.toolName)) return;
    const reason =
      `passdown could not check this call, so it is refused (${reply.stderr.trim().slice(-300)}). ` +
      "Ask the person to run `passdown doctor`.";
    return { block: true, reason };
  });

  on("tool_result", async ({ content, details, structuredContent, ...event }, ctx) => {
    const exit = { exit_code: structuredContent?.exit_code };
    const { context } = await send({ ...event, structuredContent: exit }, ctx);
    if (context) return { content: [...content, { type: "text", text: context }], structuredContent };
  });

  on("agent_before_settle", async ({ type, outcome, entries }, ctx) => {
    const { request } = await send({ type, outcome, content: lastAnswer(ctx)?.content }, ctx);
    if (request) return { entries: [...entries, { type: "custom_message", ...message(request) }], continue: true };
  });

  // An interrupted run skips the event above.
  on("agent_settled", async (event, ctx) => {
    if (event.aborted) await send(event, ctx);
  });

  on("session_shutdown", async (event, ctx) => {
    await send(event, ctx);
    owners.delete(ctx.sessionManager.getSessionId());
  });
}
