"""Plays a host: sends its events to `passdown hook`, and does what a tool call would."""

import json
import shlex

_EVENTS = {
    "gemini": {"UserPromptSubmit": "BeforeAgent", "PreToolUse": "BeforeTool"}
    | {"PostToolUse": "AfterTool", "Stop": "AfterAgent"}
}


class Host:
    def __init__(self, repo, name="claude", session="s1", **always):
        """`always` are fields of every event, such as `transcript_path`."""
        self.repo, self.name, self.session, self.always = repo, name, session, always

    def event(self, event, **fields):
        event = _EVENTS.get(self.name, {}).get(event, event)
        base = {"session_id": self.session, "cwd": str(self.repo.path), "hook_event_name": event}
        return json.dumps(base | self.always | fields)

    def send(self, event, **fields):
        return self.repo.run("hook", self.name, stdin=self.event(event, **fields), code=None)

    def reply(self, event, **fields):
        result = self.send(event, **fields)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout.strip().rpartition("\n")[2] or "{}")  # after any progress

    def context(self, event, **fields):
        output = self.reply(event, **fields).get("hookSpecificOutput", {})
        return output.get("additionalContext", "")

    def start(self, source="startup", **fields):
        return self.context("SessionStart", source=source, **fields)

    def prompt(self, text, **fields):
        return self.context("UserPromptSubmit", prompt=text, **fields)

    def write_call(self, path):
        if self.name == "codex":
            patch = f"*** Begin Patch\n*** Add File: {path}\n+x\n*** End Patch\n"
            return {"tool_name": "apply_patch", "tool_input": {"command": patch}}
        tool = "write_file" if self.name == "gemini" else "Write"
        return {"tool_name": tool, "tool_input": {"file_path": path, "content": "x"}}

    def shell_call(self, command):
        tool = "run_shell_command" if self.name == "gemini" else "Bash"
        return {"tool_name": tool, "tool_input": {"command": command}}

    def write(self, path, text="work\n"):
        """Returns the refusal, or blank once the file is written."""
        result = self.send("PreToolUse", **self.write_call(path))
        if result.exit_code == 0:
            self.repo.write(path, text)
            self.reply("PostToolUse", **self.write_call(path))
        assert result.exit_code == (2 if result.stderr else 0)
        return result.stderr

    def shell(self, command):
        return self.send("PreToolUse", **self.shell_call(command)).stderr

    def git(self, *args):
        """Run git as the agent's own tool call."""
        call = self.shell_call(shlex.join(["git", *args]))
        self.reply("PreToolUse", **call)
        self.repo.git(*args)
        self.reply("PostToolUse", **call)

    def commit(self, message="Work"):
        self.git("add", "-A")
        self.git("commit", "-q", "-m", message)

    def fail(self, command, error="Exit code 1"):
        self.reply("PreToolUse", **self.shell_call(command))
        self.reply("PostToolUseFailure", error=error, **self.shell_call(command))

    def turn(self, request, answer="Done."):
        """A turn of talk alone. Returns the request for more work, if there is one."""
        self.prompt(request)
        return self.stop(answer)

    def wind_down(self, text):
        """The person asks for the handoff, and the agent writes it. Returns the notice."""
        self.prompt("passdown winddown")
        assert self.write("SESSION.md", text) == ""
        return self.reply("Stop", last_assistant_message="Written.")["systemMessage"]

    def end(self):
        self.reply("SessionEnd")

    def stop(self, message="Done.", **fields):
        """Returns the request for more work, if there is one."""
        reply = self.reply(
            "Stop", last_assistant_message=message, prompt_response=message, **fields
        )
        return reply.get("reason", "")
