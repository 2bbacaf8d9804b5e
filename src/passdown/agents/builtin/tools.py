"""The built-in agent's tools. Their descriptions are short, because small models read slowly.

The file tools refuse a path outside the workspace. A result is cut at 30,000 characters, or at half
as many as the context has tokens. Whatever a command started ends with it.
"""

from __future__ import annotations

import os
import time
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from passdown.agents.protocol import Request
from passdown.base.errors import PassdownError
from passdown.base.sizes import MEGABYTE
from passdown.base.text import plural
from passdown.contract.action import Action
from passdown.contract.authority import Authority
from passdown.guard.decide import Rules, decide
from passdown.records.session_rules import SessionRules
from passdown.store.layout import HOOKED, SESSION_VARIABLE
from passdown.system.atomic import write_atomic
from passdown.system.files import read_text
from passdown.system.processes import MARK_VARIABLE, Cancelled, run_process
from passdown.system.text import Text

COMMAND_SECONDS = 600
_FILE_LIMIT = 16 * MEGABYTE


class Read(Struct, forbid_unknown_fields=True):
    """Show a file, from a line on, or list a folder."""

    path: str
    line: int = 1


class Write(Struct, forbid_unknown_fields=True):
    """Save text as a file."""

    path: str
    text: str


class Edit(Struct, forbid_unknown_fields=True):
    """Replace old text in a file with new."""

    path: str
    old: str
    new: str


class Shell(Struct, forbid_unknown_fields=True):
    """Run a shell command."""

    command: str


Call = Read | Write | Edit | Shell
TOOLS: dict[str, type[Call]] = {"read": Read, "write": Write, "edit": Edit, "shell": Shell}


def schema_of(tool: type[Call]) -> dict[str, Any]:
    schema = msgspec.json.schema(tool)["$defs"][tool.__name__]
    return {key: schema[key] for key in ("type", "properties", "required")}


def _parse(name: str, arguments: str) -> Call:
    if name not in TOOLS:
        raise PassdownError(f"There is no tool `{name[:40]}`.", f"Use {', '.join(TOOLS)}.")
    try:
        return msgspec.json.decode(arguments, type=TOOLS[name], strict=False)
    except msgspec.DecodeError as error:
        wanted = ", ".join(TOOLS[name].__struct_fields__)
        raise PassdownError(f"{error}.", f"`{name}` takes {wanted}.") from None


class Tools:
    """`limit` is the characters of one result, and `deadline` is on the monotonic clock."""

    def __init__(self, request: Request, limit: int, deadline: float) -> None:
        self._request, self._limit, self._deadline = request, limit, deadline
        self._root = request.workspace.resolve()
        self._inside = request.inside()
        if gate := self._gate():
            Path(gate.path(HOOKED)).touch()  # the harness's proof that its guard was there

    def _gate(self) -> SessionRules | None:
        """Loaded for each call, so that a person's `accept` takes effect at once."""
        if not self._request.hooks:
            return None
        key = os.path.basename(self._request.env.get(SESSION_VARIABLE, ""))
        if gate := key and SessionRules.load(str(self._root), key):
            return gate
        raise PassdownError("The session's guard cannot be loaded.", "Start a new session.")

    def call(self, name: str, arguments: str) -> str:
        """The result for the model. A refusal or a fault is a result too."""
        try:
            call = _parse(name, arguments)
            self._request.on_tool(name, call.command if isinstance(call, Shell) else call.path)
            if self._request.cancel and self._request.cancel.is_set():
                raise Cancelled
            result = self._guarded(call)
        except PassdownError as error:
            result = f"Error: {error}"
        except (OSError, ValueError) as error:
            result = f"Error: {getattr(error, 'strerror', None) or error}."
        return result.encode(errors="replace").decode()  # a file's name need not be UTF-8

    def _guarded(self, call: Call) -> str:
        if isinstance(call, Shell):
            action = Action.run(call.command)
        else:
            self._require_inside(call.path)
            path = os.path.join(".", call.path)  # so that the guard takes `~` for a name, as we do
            action = Action.read(path) if isinstance(call, Read) else Action.write(path)
        gate = self._gate()
        notes = ""
        if gate:
            decision = gate.ask(action)
            if not decision.allowed:
                return decision.reason
            notes = gate.notes_for(decision.reads + decision.writes)
        if self._request.read_only:  # even where the guard only reports
            rules = Rules(root=str(self._root), authority=Authority.reading_only())
            if gate:
                rules.handoff = gate.rules.handoff
            decision = decide(rules, action)
            if not decision.allowed:
                return decision.reason
        if isinstance(call, Shell):
            result, failure = self._shell(call)
        else:
            result, failure = self._file(call), ""
        if gate:
            gate.finished(action, failure)
        return notes + result

    def _require_inside(self, name: str) -> None:
        if not Path(os.path.realpath(self._root / name)).is_relative_to(self._root):
            raise PassdownError(
                f"{name[:200]} is outside the project.", "Give a path from the project's folder."
            )

    def _require_writable(self, path: Path) -> None:
        """The file tools work in our own process, so they ask the sandbox what it would allow."""
        if not self._inside:
            return
        real = path.resolve()
        nearest = next(each for each in (real, *real.parents) if each.exists())
        if run_process(["test", "-w", str(nearest)], self._root, 60, inside=self._inside).code != 0:
            raise PassdownError("The sandbox makes that read-only.", "Leave it as it is.")

    def _file(self, call: Read | Write | Edit) -> str:
        path = self._root / call.path
        if isinstance(call, Read) and path.is_dir():
            names = sorted(map(_as_listed, path.iterdir()))
            return self._page([name for name in names if name != ".git/"], call.line)
        if not path.is_file() and (path.exists() or not isinstance(call, Write)):
            raise PassdownError(f"{call.path[:200]} is not a file.", "Read . to list the project.")
        saved = read_text(path, _FILE_LIMIT, guess=True) if path.exists() else Text("")
        if isinstance(call, Read):
            return self._page(saved.text.removesuffix("\n").split("\n"), call.line)
        text = _edited(saved.text, call) if isinstance(call, Edit) else _unix(call.text)
        self._require_writable(path)
        write_atomic(path, saved.encode(text), durable=False)
        return f"Saved {call.path}."

    def _page(self, lines: list[str], first: int) -> str:
        start = max(first, 1)
        text = "\n".join(lines[start - 1 :])
        if len(text) <= self._limit:
            return text or "(nothing)"
        shown = text[: self._limit].rpartition("\n")[0] or text[: self._limit]
        following = start + shown.count("\n") + 1
        return f"{shown}\n[cut; go on from line {following} of {len(lines)}]"

    def _shell(self, call: Shell) -> tuple[str, str]:
        """The result, and the failure if there was one."""
        request = self._request
        seconds = min(COMMAND_SECONDS, self._deadline - time.monotonic())
        env = {MARK_VARIABLE: os.urandom(8).hex(), **request.env}
        ran = run_process(
            call.command, self._root, seconds, env=env, cancel=request.cancel, inside=self._inside
        )
        status = f"ended after {seconds:.0f} s" if ran.code is None else f"exit {ran.code}"
        output = "\n".join(filter(None, [ran.stdout.rstrip(), ran.stderr.rstrip()]))
        if len(output) > self._limit:
            half = self._limit // 2
            output = f"{output[:half]}\n[cut]\n{output[-half:]}"
        last = output.rpartition("\n")[2]
        failure = "" if ran.code == 0 else f"{status}: {last}".rstrip(": ")
        return f"{status}\n{output}".rstrip(), failure


def _as_listed(path: Path) -> str:
    return f"{path.name}/" if path.is_dir() else path.name


def _unix(text: str) -> str:
    return text.replace("\r\n", "\n")


def _edited(text: str, edit: Edit) -> str:
    old = _unix(edit.old)
    if not old:
        raise PassdownError("`old` is empty.", "Use write for a whole file.")
    if (count := text.count(old)) != 1:
        raise PassdownError(
            f"`old` occurs {plural(count, 'time')}.", "Give text that occurs exactly once."
        )
    return text.replace(old, _unix(edit.new))
