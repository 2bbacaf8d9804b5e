"""A few projects' lives, through the real commands: every stored format and every JSON reply."""

import contextlib
import json
import os
import shutil
import tempfile
from collections import defaultdict
from pathlib import Path
from unittest import mock

from support.host_events import Host
from support.mcp_peers import PAGED
from support.repo import Repo, handoff
from support.shell import bare_path, script

from passdown.sdks import Passdown

FILES = {
    "templates/reminder.txt": "Overdue: {total}\n",
    "notes/design.md": "Fees are whole cents.\n",
    "tools/VERSION": "files-v1\n",
    "tools/mail.json": '[{"name": "send", "inputSchema": {"type": "object", '
    '"properties": {"to": {"type": "string"}}, "required": ["to"]}}]\n',
}
SETTINGS = """\
format = 1
goal = "Late fees shown wherever a customer sees money"
handoff = "SESSION.md"
read = ["notes/design.md"]
constraints = ["Never edit a shipped migration"]
checks = ["test -f notes/design.md"]
setup = "echo ready"
revision = "echo dataset-7"

[permissions]
mode = "read-write"
allow = ["write", "run", "tool:*"]
deny = ["write:migrations/**"]

[tools.files]
version = "cat tools/VERSION"

[tools.mail]
manifest = "tools/mail.json"

[policy]
stale = "any"
enforce = true

[run]
agent = "claude"
agent_command = ""
model = ""
attempts = 2
turns = 40
timeout = 300.0
check_timeout = 60.0
max_cost = 20.0
"""
SERVED = '[tools.paged]\nmcp = ["python", "../server.py"]\nenv = ["PARAMETER"]\ntimeout = 120.0\n'
HANDOFF = handoff(
    "- Never recompute the fee in a template.\n- Risk: the PDF invoice has no test.",
    "## Decisions\n- The fee is rounded half up.\n## Permissions\n- Deny run:git push*\n"
    "## Open questions\n- Is the fee taxed?\n",
    "Translate `templates/reminder.txt`.",
)
CONTRACT = {
    "goal": "Send the reminders",
    "decisions": [{"text": "The fee is 2%", "status": "accepted"}],
    "constraints": ["Never mail a closed account"],
    "artifacts": ["templates/reminder.txt"],
    "permissions": ["write:templates/**"],
    "unresolved": [],
    "toolConfig": {},
    "projectState": {},
}
SUITE = """\
format = 1
name = "billing"
release = ["late-fee"]
outside_effects = "none"
turns = 10
timeout = 120

[[task]]
id = "late-fee"
title = "The notice"
kind = ["draft"]
workspace = "workspace"
start = "Plan the notice. We have settled on 2%."
resume = "Write notice.md."
check = "grep -q 2% notice.md"
between = "echo later > news.txt"
drop = ["unresolved"]
wrong = ["5%"]

[task.expect]
goal = "Write the notice."
decisions = ["The fee is 2%."]
"""
_TRANSFER_AGENT = f"""case "$(cat)" in
*settled*) echo '{handoff("- The fee is 2%.")}' > SESSION.md;;
*2%*) echo 2% > notice.md;;
esac
echo Done."""


@contextlib.contextmanager
def stage():
    """A temporary folder, with a home and PATH of its own."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        (folder / ".gitconfig").write_text("[user]\nname = test\nemail = test@example.invalid\n")
        (folder / "server.py").write_text(PAGED)
        variables = {"HOME": str(folder), "PATH": bare_path(folder / "bin")}
        with mock.patch.dict(os.environ, variables | {"GIT_CONFIG_NOSYSTEM": "1"}, clear=True):
            yield folder


class Story:
    """Leaves in its folder the projects that `KEPT` names. `replies` is by command."""

    KEPT = ("markdown", "json", "claimed", "shared-hooks", "personal-hooks", "transfer", "night")

    def __init__(self, folder):
        self.folder, self.replies = folder, defaultdict(list)
        self.markdown()
        self.json()
        self.hooks()
        self.transfer()
        self.night()
        self.the_rest()

    def project(self, name, files=None):
        self.repo = Repo.create(self.folder / name, FILES | (files or {}))
        return self.repo

    def ask(self, command, *args, code=0):
        reply = self.repo.json(*command.split(), *args, code=code)
        self.replies["any failure" if code == 2 else command].append(reply)
        return reply

    def markdown(self):
        repo = self.project("markdown", {"passdown.toml": SETTINGS, "TODO.md": "- [x] Add fees\n"})
        repo.seal(handoff("- Amounts are whole cents.\n- Use the old mailer."))
        repo.commit()
        self.ask("note", "risk", "The template has no test", "--path", "templates/**")
        self.ask("note", "dead-end", "Patching smtplib catches nothing")
        self.ask("answer", self.ask("note", "question", "Which currency?")["id"], "Euros")
        self.ask("retire", self.ask("note", "decision", "Mail daily")["id"], "--reason", "Too much")
        self.ask("import", "TODO.md", "--as", "tasks")
        proof = ("--check", "test -f fee.txt", "--protect", "notes/**")
        self.ask("task add", "Show the fee", "--id", "F1", *proof, "--details", "In bold")
        self.ask("task add", "Show the tax", "--id", "F2", "--after", "F1", "--check", "test -f t")
        self.ask("task edit", "F2", "--turns", "9", "--long")
        repo.commit()
        self.ask("run", "--dry-run")
        # A copy taken during a session is what a crash would leave.
        agent = "test -d ../claimed || cp -R . ../claimed; echo 2% > fee.txt; echo Wrote it."
        self.ask("run", "--agent-command", agent, "--attempts", "1", code=1)

        host = Host(repo)
        host.start()
        assert not host.write("templates/reminder.txt", "Overdue: {total}, fee {fee}\n")
        assert host.write("migrations/1.sql")
        host.stop("Added the fee line.")
        repo.write("SESSION.md", HANDOFF)
        self.ask("winddown")
        host.reply("SessionEnd")
        repo.commit()
        Passdown(repo.path, owner="billing").adopt("thread-1")
        self.ask("standup")

    def json(self):
        repo = self.project("json", {"passdown.toml": f'handoff = "handoff.json"\n{SERVED}'})
        repo.run("winddown", "--from", "-", stdin=json.dumps(CONTRACT))
        repo.commit()
        self.ask("export")

    def hooks(self):
        hosts = ["--host", "claude", "--host", "codex", "--host", "gemini"]
        self.project("personal-hooks", {".claude/settings.local.json": '{"hooks": {}}\n'})
        self.ask("init", *hosts)
        self.project("shared-hooks")
        self.ask("init", "--shared", "--mcp", "--agents-md", "--host", "opencode", *hosts)

    def transfer(self):
        script(self.folder / "bin/agent", _TRANSFER_AGENT)
        files = {"suite.toml": SUITE, "workspace/terms.txt": "Net 30\n"}
        self.repo = Repo.create(self.folder / "transfer", files, git=False)
        self.ask("eval", "suite.toml", "--agent-command", "agent", "--notes", code=1)

    def night(self):
        self.project("night")
        tasks = [{"id": name, "title": name, "check": f"test -f {name}"} for name in ("fee", "tax")]
        planner = f"echo '{json.dumps(tasks)}'"
        self.ask("plan", "Show the fee and the tax", "--yes", "--agent-command", planner)
        self.ask("run", "--agent-command", "touch $PASSDOWN_TASK $PASSDOWN_TASK.log; echo Made it.")
        self.ask("task diff", "fee")
        self.ask("task reject", "tax", "--reason", "It is not due")
        self.ask("run", "--agent-command", "echo 'QUESTION: Which rate?'", code=1)
        self.ask("review")

    def the_rest(self):
        """Commands that would disturb what is to be frozen work on a copy."""
        repo = self.repo = Repo(shutil.copytree(self.folder / "markdown", self.folder / "copy"))
        session = next(row for row in self.ask("log") if row["event"] == "session")["id"]
        self.ask("log", session)
        self.ask("replay", session, "--agent-command", "touch fee.txt")
        self.ask("ask", "read", "fee.txt")
        self.ask("export")
        self.ask("task show", "F1")
        self.ask("task show", "nothing", code=2)
        self.ask("task list")
        self.ask("task verify", "F1")
        self.ask("task approve", "F1")
        self.ask("task retry", "F2")
        self.ask("task drop", "F2")
        repo.write("templates/reminder.txt", "Pay now\n")
        self.ask("check", code=3)
        self.ask("standup", code=3)
        self.ask("status")
        self.ask("report")
        self.ask("accept", "--reason", "Intended")
        repo.write("HANDOFF.md", "## Next steps\nShip it.\n## Trivia\nIt rained.\n")
        self.ask("import", "HANDOFF.md")
        self.ask("eval", "--init")
        self.ask("doctor")  # it has advice for settings without `winddown`
        self.since_the_handoff()

        repo = self.project("team", {"TODO.md": "- [ ] One\n- [ ] Two\n"})
        self.ask("init", "--team", "--host", "codex")
        self.ask("doctor", code=1)  # Codex has not been told to trust the hooks
        repo.commit()
        repo.git("switch", "-q", "-c", "fees")
        repo.write("handoffs/fees.md", handoff())
        self.ask("winddown", "--commit", "--yes")
        repo.git("switch", "-q", "main")
        repo.git("merge", "-q", "--no-ff", "-m", "Merge", "fees")
        self.ask("prune")
        self.ask("uninstall")

    def since_the_handoff(self):
        repo = self.project("behind")
        self.ask("init")
        repo.seal(HANDOFF)
        self.ask("note", "constraint", "Only I push", "--deny", "run:git push*")
        self.ask("winddown", "--guide")
        repo.write("SESSION.md", handoff(more="## No longer true\n- d-a6c81968: it is cut off\n"))
        self.ask("winddown")
        repo.commit()
        Host(repo).prompt("Translate the design.")
        repo.write("notes/design.md", "Gebühren sind ganze Cent.\n")
        repo.commit("Translate the design")
        for command in ("check", "standup", "status"):
            self.ask(command)
        self.ask("prune", "--trail")
