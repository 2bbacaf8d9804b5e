"""`passdown hook HOST`. Tool calls are answered here, from the gate; other events load more."""

from __future__ import annotations

import os
import sys

from passdown.hosts.events import PROBE_EVENT, HookEvent, Reply, text_at
from passdown.hosts.table import PROJECT_LEVEL, SENDER_KEYS, events_of, sender_of
from passdown.records.session_rules import SessionRules
from passdown.store import fast_json
from passdown.store.layout import (
    BASELINE_VARIABLE,
    CHECKOUTS,
    CUT_VARIABLE,
    DATA_DIR,
    HANDOFF_NAMES,
    HOOKED,
    HOOKS_DOUBLED,
    QUIET,
    SESSION_VARIABLE,
    SETTINGS,
    find_root,
    find_worktree,
    fired_path,
    session_key,
    store_path,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import BinaryIO

    from passdown.hosts.events import Events

EVENT_LIMIT = 64 * 1024 * 1024
REFUSE = 2  # with a reason on stderr, the one refusal that every host obeys
_SNIFFED = 20_000
_DRAINED_MB = 1024


class Copy:
    """One installation of our hooks. `host` is the one that its command names."""

    def __init__(self, host: str, level: str, event_text: str) -> None:
        self.fires_everywhere = level != PROJECT_LEVEL
        self._name = f"{host}/{level}"
        self._event_text = event_text

    def acts_in(self, root: str) -> bool:
        if not self.fires_everywhere:
            return True
        from passdown.hooks.in_use import uses_passdown

        return not os.environ.get(BASELINE_VARIABLE) and uses_passdown(root)

    def is_first(self, store: str, kind: str) -> bool:
        """A second copy shows itself when a session starts, so a lone one's calls pay nothing."""
        if kind in ("before", "after") and not os.path.exists(os.path.join(store, HOOKS_DOUBLED)):
            return True
        from passdown.hooks.arrivals import is_first

        return is_first(store, self._name, kind, self._event_text)


def answer(
    host_name: str, stdin: BinaryIO, name: str = "", level: str = PROJECT_LEVEL
) -> tuple[int, str, str]:
    """The exit code, stdout and stderr for one event."""
    data = stdin.read(EVENT_LIMIT + 1)
    too_large = len(data) > EVENT_LIMIT
    text = (data[:_SNIFFED] if too_large else data).decode(errors="replace")
    del data
    copy = Copy(host_name, level, text)
    event = None
    try:
        if too_large:
            for _ in range(_DRAINED_MB):  # a host may take a broken pipe for a crash, and go on
                if not stdin.read(1 << 20):
                    break
            raise ValueError(f"the event is larger than {EVENT_LIMIT >> 20} MB")
        payload = fast_json.loads(text)
        sender = sender_of(host_name, payload)
        host: Events = events_of(sender)
        name = text_at(payload, "hook_event_name") or text_at(payload, "hook") or name
        if not name:
            raise ValueError("the event has no name")
        if name == PROBE_EVENT:
            from passdown.hooks import probe

            return 0, probe.answer(payload), ""
        if name not in host.KINDS:
            return 0, "", ""
        event = host.parse(name, payload)
        if _in_baseline(event):
            return 0, "", ""
        reply = _handle(sender, event, copy)
    except Exception as error:  # whatever went wrong, a side effect must not slip through
        if not copy.acts_in(find_root(_sniff(text, "cwd") or ".")):
            return 0, "", ""
        host = events_of(sender_of(host_name, {k: "" for k in SENDER_KEYS if _sniff(text, k)}))
        name = name or _sniff(text, "hook_event_name") or _sniff(text, "hook")
        reply = _failure(host, name, event, text, error)
    output = host.render(name, reply)
    lines = output if isinstance(output, list) else [output]
    said = "".join(fast_json.dumps(line) + "\n" for line in lines if line)
    return (REFUSE, said, reply.refusal + "\n") if reply.refusal else (0, said, "")


def _in_baseline(event: HookEvent) -> bool:
    """The transfer test's baseline runs without us, and not every agent can turn hooks off."""
    folder = os.environ.get(BASELINE_VARIABLE)
    return bool(folder) and folder == os.path.realpath(event.home or event.cwd)


def _sniff(text: str, key: str) -> str:
    """A string value from JSON that does not parse."""
    pieces = text[:_SNIFFED].partition(f'"{key}"')[2].split('"', 2)
    return pieces[1] if len(pieces) == 3 and pieces[0].strip() == ":" else ""


def _failure(
    host: Events, name: str, event: HookEvent | None, text: str, error: Exception
) -> Reply:
    """Refuse a side effect, let reading go on, and never ask the agent for another turn."""
    way_out = (
        "Ask the person to run `passdown doctor`, or `passdown uninstall` to remove the hooks."
    )
    said = f"passdown failed: {str(error).rstrip('.') or type(error).__name__}. {way_out}"
    kind = host.KINDS.get(name, "" if name else "before")
    if kind in ("start", "brief"):
        return Reply(context=f"{said} Until then, only reading is allowed.", notice=said)
    if kind != "before":
        return Reply()
    if event is None:
        harmless = (_sniff(text, "tool_name") or _sniff(text, "tool")) in host.READERS
    else:
        harmless = _only_reads(event)
    folder = (event and (event.home or event.cwd)) or "."
    return (
        Reply() if harmless or _reports_only(folder) else Reply(refusal=f"Refused, because {said}")
    )


def _only_reads(event: HookEvent) -> bool:
    try:
        from passdown.contract.authority import Authority
        from passdown.guard.decide import Rules, decide

        rules = Rules(root=os.path.realpath(event.cwd), authority=Authority.reading_only())
        return all(a.kind == "read" or decide(rules, a).harmless for a in event.actions)
    except Exception:
        return False


def _reports_only(folder: str) -> bool:
    try:
        from passdown.project import Project

        return not Project(folder).settings.policy.enforce
    except Exception:
        return False


def _locate(event: HookEvent, key: str, copy: Copy) -> tuple[str, SessionRules | None]:
    """The session's project, or blank if this copy has none. A call's folder may lie outside it."""
    roots = []
    # A plugin's hook may be started in the plugin's own folder.
    started_in = "" if copy.fires_everywhere and (event.home or event.cwd) else "."
    for folder in (event.home, event.cwd, started_in):
        if folder and os.path.isdir(folder) and (root := find_root(folder)) not in roots:
            roots.append(root)
            if gate := SessionRules.load(root, key):
                return root, gate
    if roots and (event.kind != "start" or event.source == "compact"):
        from passdown.hooks.worktrees import find_elsewhere

        if gate := find_elsewhere(roots[0], key):
            return gate.root, gate
    if copy.fires_everywhere:
        return next(filter(copy.acts_in, roots), ""), None
    marks = (SETTINGS, DATA_DIR, *HANDOFF_NAMES)
    marked = [r for r in roots if any(os.path.exists(os.path.join(r, mark)) for mark in marks)]
    return (roots if event.kind == "start" else marked or roots)[0], None


def _follow(gate: SessionRules, event: HookEvent) -> SessionRules:
    """The same rules, unless the session is in another worktree or has been."""
    at_home = event.cwd in ("", gate.root) or (
        find_worktree(os.path.realpath(event.cwd)) == find_worktree(gate.root)
    )
    if at_home and not os.path.exists(gate.path(CHECKOUTS)):
        return gate
    from passdown.hooks import worktrees

    return worktrees.follow(gate, event)


def _handle(host: str, event: HookEvent, copy: Copy) -> Reply:
    key = os.path.basename(os.environ.get(SESSION_VARIABLE, ""))
    root, gate = _locate(event, key or session_key(host, event.session), copy)
    if gate is None and (not root or event.kind == "end"):
        return Reply()
    if not copy.is_first(gate.store if gate else store_path(root), event.kind):
        return Reply()
    if key and (setting := os.environ.get(CUT_VARIABLE)):
        from passdown.records import cut

        cut.at_hook(setting, event.kind)
    reply = None
    if gate:
        gate = _follow(gate, event)
        root = gate.root
        reply = _tool_call(gate, event) or _quiet_turn(gate, event)
    if reply is None:
        from passdown.hooks import lifecycle

        session, reply = lifecycle.handle(host, event, root, key)
        gate = session.gate
        if event.kind in ("before", "after") and not reply.notice:
            gate = _follow(gate, event)
            briefing, reply = reply.context, _tool_call(gate, event) or Reply()
            reply.context = briefing or reply.context
    assert gate is not None
    _touch(fired_path(gate.store, host))
    if key:
        _touch(gate.path(HOOKED))  # the harness's proof that its guard was there
    return reply


def _touch(path: str) -> None:
    try:
        if os.path.exists(path):
            os.utime(path)
        else:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            open(path, "wb").close()
    except OSError:
        pass


def _tool_call(gate: SessionRules, event: HookEvent) -> Reply | None:
    """None for an event that needs more than the gate."""
    if event.kind == "after":
        if gate.rules.stop and os.path.exists(gate.question_mark(event.call)):
            return None
        written = [
            path for action in event.actions for path in gate.finished(action, event.failure)
        ]
        for command in event.background:
            gate.left_running(command)
        if gate.attended and gate.rules.handoff in written:
            from passdown.hooks import lifecycle

            lifecycle.keep_draft(gate)
        if event.source == "compact":
            from passdown.hooks import lifecycle

            return lifecycle.brief_after_compaction(gate)
        return Reply(context=_late_notes(gate, event) if event.notes_after else "")
    if event.kind != "before":
        return None
    reply = Reply()
    touched: tuple[str, ...] = ()
    for action in event.actions:
        decision = gate.ask(action)
        if not decision.allowed:
            return _question(gate, event) or Reply(refusal=decision.reason + event.hint)
        if decision.reason:
            reply.notice = f"passdown would refuse this, but enforce is off. {decision.reason}"
        touched += decision.reads + decision.writes
    reply.context = "" if event.notes_after else gate.notes_for(touched)
    return reply


def _quiet_turn(gate: SessionRules, event: HookEvent) -> Reply | None:
    if event.kind not in ("prompt", "turn") or not os.path.exists(gate.path(QUIET)):
        return None
    from passdown.hooks import quiet_path

    return Reply() if quiet_path.answers(gate, event) else None


def _late_notes(gate: SessionRules, event: HookEvent) -> str:
    from passdown.guard.decide import decide

    decisions = [decide(gate.rules, action) for action in event.actions]
    return gate.notes_for(tuple(path for d in decisions for path in d.reads + d.writes))


def _question(gate: SessionRules, event: HookEvent) -> Reply | None:
    """Put a stop to the person, if nothing but the stop stands in this call's way."""
    from passdown.guard.decide import decide

    stop = gate.rules.stop
    if not (stop and event.can_ask and event.call and gate.attended):
        return None
    gate.rules.stop = ""
    if not all(decide(gate.rules, action) for action in event.actions):
        return None
    _touch(gate.question_mark(event.call))
    said = f"passdown stopped this session ({stop})."
    said += " Yes accepts that and lifts the stop, for later calls too. No keeps it read-only."
    return Reply(question=said)


def main(host: str, name: str = "", level: str = PROJECT_LEVEL) -> int:
    code, out, err = answer(host, sys.stdin.buffer, name, level)
    for stream, text in ((sys.stdout, out), (sys.stderr, err)):
        stream.buffer.write(text.encode(errors="backslashreplace"))
        stream.flush()
    return code
