// OpenCode's event stream names neither its model nor its retries. This plugin, for versions 1
// (`server`) and 2 (`setup`), notes both in a file beside itself. It changes nothing.
import { appendFileSync } from "node:fs";

function note(row) {
  try {
    appendFileSync(new URL("seen.jsonl", import.meta.url), `${JSON.stringify(row)}\n`);
  } catch {} // the launch is over
}

const noteModel = ({ model }) => note({ model: model && `${model.providerID}/${model.id}` });

async function server() {
  return {
    "chat.params": async (input) => noteModel(input),
    event: async ({ event: { properties } }) => {
      const { type, attempt, message, next } = properties?.status ?? {};
      if (type === "retry") note({ attempt, error: message, delay: next - Date.now() });
    },
  };
}

async function setup({ session }) {
  await session.hook("context", noteModel);
  await session.hook("retry", ({ attempt, error, decision }) => {
    // It counts the first try too.
    const row = { attempt: attempt - 1, error: error?.message, status: error?.status };
    if (decision?.retry) note({ ...row, delay: decision.delay });
  });
}

export default { id: "passdown-watch", server, setup };
