"""The guard: one decision over one action.

The pre-tool hook always loads this, so the shell reader and globs are imported on demand.
"""

from __future__ import annotations

from passdown.contract.action import Decision
from passdown.contract.authority import split_rule
from passdown.guard import paths
from passdown.guard.effects import CLOSES, EDITS, FILE, READS, TREE, Write, is_known, known_part

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence

    from passdown.contract.action import Action
    from passdown.contract.authority import Authority
    from passdown.guard.effects import Command, Effects

    Objections = Iterator[tuple[str, str, str]]  # a code, what is refused, and the rule

_ASK = "Do without it, or ask the person to change the permissions."
_REASONS = {  # why, and the way out; the first code that applies is reported
    "stopped": (
        "this session is stopped ({})",
        "Tell the person, and ask them to reply `passdown accept`; reading still works.",
    ),
    "person_only": (
        "that is for a person only",
        "Say what is needed, and ask the person to do it.",
    ),
    "read_only": (
        "this session is read-only",
        "Keep to reading and the handoff, or ask the person to change the permissions.",
    ),
    "protected": (
        "the current task protects `{}`",
        "Finish the task without changing it, or tell the person why it must change.",
    ),
    "denied": ("the rule `{}` denies it", _ASK),
    "not_allowed": ("this session is allowed only {}", _ASK),
}


class Rules:
    """All that the guard knows of a session."""

    __slots__ = (
        "authority",
        "checkouts",
        "confined",
        "handoff",
        "is_persons_entry",
        "protected",
        "quotes",
        "root",
        "stop",
    )

    def __init__(
        self,
        *,
        root: str,
        authority: Authority,
        stop: str = "",
        handoff: str = "SESSION.md",
        store: str = "",
        protected: Sequence[str] = (),
        quotes: dict[str, str] | None = None,
        is_persons_entry: Callable[[str], bool] = lambda _id: False,
    ) -> None:
        self.root = root  # real and absolute
        self.authority = authority
        self.stop = stop  # why the session is stopped; blank if it is not
        self.handoff = handoff  # from the root
        # Each root that the session has worked in, the first one first, with its store.
        self.checkouts = {root: store}
        self.confined = False  # an allow list holds for `root` alone
        self.protected = protected  # globs that the current task protects
        self.quotes = quotes or {}  # by rule, the entry of the register that it enforces
        self.is_persons_entry = is_persons_entry  # given an id, or the start of one


def decide(rules: Rules, action: Action) -> Decision:
    cwd = paths.absolute(action.cwd, rules.root)
    if action.kind == "run":
        return _decide_command(rules, action.target, cwd)
    if action.kind not in ("read", "write"):
        kind = "network" if action.kind == "network" else "tool"
        what = "use of the network" if kind == "network" else f"the tool {_quoted(action.target)}"
        return _conclude(rules, what, _against_use(rules, kind, action.target, what))
    names = paths.spellings(paths.absolute(action.target, cwd), rules.root)
    if action.kind == "read" or paths.is_sink(action.target):
        return Decision(True, harmless=True, reads=_inside(names))
    objections = _against_writes(rules, [Write(name) for name in names])
    decision = _conclude(rules, f"writing {_quoted(names[0])}", objections)
    decision.writes = _inside(names)
    return decision


def _decide_command(rules: Rules, text: str, cwd: str) -> Decision:
    from passdown.guard.shell.walk import effects_of

    effects = effects_of(text, cwd, rules.root)
    writes = [each for path, reach in effects.writes for each in _resolve(path, reach, rules.root)]
    if effects.harmless:
        decision = Decision(True, harmless=True)
    else:
        why = effects.doubt or "it is not known to only read"
        what = f"{_quoted(text)}, since {why}"
        decision = _conclude(rules, what, _against_line(rules, effects, writes))
    read = [each for path in effects.reads for each in _resolve(path, FILE, rules.root)]
    decision.reads = _inside([each.name for each in read if not each.wild])
    decision.writes = _inside([each.name for each in writes if not each.wild])
    forms = [form for command in effects.commands for form in command.forms]
    decision.pushes = any(f"{form} ".startswith("git push ") for form in forms)
    decision.own = tuple(effects.own)
    return decision


def _resolve(path: str, reach: str, root: str) -> list[Write]:
    if not is_known(path):  # the folder may be known all the same, as in `migrations/$name`
        folder = paths.slashed(known_part(path)).rpartition("/")[0]
        names = paths.spellings(folder, root) if folder else []
        return [Write(name, FILE, True) for name in names if name != "."]
    follow = reach != TREE  # removing a link leaves its target alone
    wild = paths.has_wildcard(path.removeprefix(root))
    found = [Write(name, reach, wild) for name in paths.spellings(path, root, follow=follow)]
    for match in paths.expand(path) if wild else ():
        found += [Write(name, reach) for name in paths.spellings(match, root, follow=follow)]
    return found


def _conclude(rules: Rules, what: str, objections: Objections) -> Decision:
    found = [("stopped", what, rules.stop.rstrip("."))] if rules.stop else list(objections)
    if not found:
        return Decision(True)
    code, what, rule = min(found, key=lambda each: list(_REASONS).index(each[0]))
    why, way_out = _REASONS[code]
    why = why.format(rule)
    if code == "denied" and rule in rules.quotes:
        why += f", to keep the constraint {rules.quotes[rule]}"
    return Decision(False, f"passdown refused {what}: {why}. {way_out}", code)


def _against_writes(rules: Rules, writes: list[Write]) -> Objections:
    files: dict[str, list[str]] = {}
    for given in writes:
        root, write = _in_its_checkout(rules, given)
        if write.is_handoff(rules.handoff) and (root == rules.root or not rules.confined):
            continue
        verb = "removing" if write.reach == TREE else "writing"
        what = f"{verb} {_quoted(given.name)}"
        if root not in files:
            files[root] = paths.persons_files(root, list(rules.checkouts.values()))
        if write.is_persons(files[root], root):
            yield "person_only", what, ""
        for glob in rules.protected:
            if write.touches(glob, root):
                yield "protected", what, glob
        for rule, glob in _of_kind("write", rules.authority.deny):
            if not glob or write.touches(glob, root):
                yield "denied", what, rule
        if rules.confined:
            root, write = rules.root, given
        for allow in rules.authority.allow:
            if not write.is_allowed_by(allow, root):
                yield _not_in(allow, what)


def _in_its_checkout(rules: Rules, write: Write) -> tuple[str, Write]:
    """The innermost checkout that holds the path, else the first, and the write as seen there."""
    if len(rules.checkouts) == 1:
        return rules.root, write
    path = paths.in_full(write.name, rules.root)
    first = next(iter(rules.checkouts))
    for root in sorted(rules.checkouts, key=len, reverse=True):
        name = paths.from_root(path, root)
        # Clearing away a worktree that the session has left is no change to the files in it.
        cleared = name == "." and write.reach == TREE and root not in (first, rules.root)
        if not (paths.is_outside(name) or cleared):
            return root, Write(name, write.reach, write.wild)
    return first, Write(path, write.reach, write.wild)


def _against_use(rules: Rules, kind: str, name: str, what: str) -> Objections:
    """Objections to a named thing; with a blank name, to its kind as a whole."""
    from passdown.contract.globs import wildcard_match

    def matching(among: tuple[str, ...]) -> list[str]:
        pairs = _of_kind(kind, among)
        return [rule for rule, glob in pairs if not glob or (name and wildcard_match(glob, name))]

    for rule in matching(rules.authority.deny):
        yield "denied", what, rule
    for allow in rules.authority.allow:
        if not matching(allow):
            yield _not_in(allow, what)


def _against_line(rules: Rules, effects: Effects, writes: list[Write]) -> Objections:
    if effects.person_only:
        yield "person_only", _quoted(effects.person_only), ""
    for entry in filter(rules.is_persons_entry, effects.retired):
        yield "person_only", f"retiring the person's entry {_quoted(entry)}", ""
    yield from _against_writes(rules, writes)
    unnamed = not all(is_known(path) for path, _ in effects.writes)
    if unnamed:
        yield from _against_use(rules, "write", "", "a write to files that are not named outright")
    if effects.network:
        what = f"{_quoted(effects.network)}, which uses the network"
        yield from _against_use(rules, "network", "", what)
    if effects.doubt:
        yield from _against_use(rules, "run", "", f"this command, since {effects.doubt}")
    only_handoff = bool(writes) and not unnamed and all(w.is_handoff(rules.handoff) for w in writes)
    for command in effects.commands:
        if command.kind != READS:
            needed = command.kind == CLOSES or (command.kind == EDITS and only_handoff)
            yield from _against_command(rules, command, needed_to_hand_off=needed)


def _against_command(rules: Rules, command: Command, *, needed_to_hand_off: bool) -> Objections:
    what = _quoted(command.forms[0])
    for rule, pattern in _of_kind("run", rules.authority.deny):
        if _runs(pattern, command) and (pattern or not needed_to_hand_off):
            yield "denied", what, rule
    if needed_to_hand_off:
        return
    for allow in rules.authority.allow:
        if not any(_runs(pattern, command) for _, pattern in _of_kind("run", allow)):
            yield _not_in(allow, what)


def _runs(pattern: str, command: Command) -> bool:
    from passdown.contract.globs import wildcard_match

    pattern = " ".join(pattern.split())
    if not paths.has_wildcard(pattern) or pattern.endswith(" *"):
        pattern = pattern.removesuffix(" *")
        patterns = [pattern, f"{pattern} *"]
    else:
        patterns = [pattern]
    return not pattern or any(wildcard_match(p, form) for p in patterns for form in command.forms)


def _of_kind(kind: str, rules: tuple[str, ...]) -> list[tuple[str, str]]:
    """Each rule of that kind, with its pattern."""
    found = []
    for rule in rules:
        its_kind, pattern = split_rule(rule)
        if its_kind == kind:
            found.append((rule, pattern))
    return found


def _not_in(allow: tuple[str, ...], what: str) -> tuple[str, str, str]:
    code = "not_allowed" if allow else "read_only"
    return code, what, ", ".join(f"`{rule}`" for rule in allow)


def _inside(names: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(n for n in names if n != "." and not paths.is_outside(n)))


def _quoted(text: str) -> str:
    shown = text[:80]
    if not shown.isprintable():
        shown = "".join(map(_printable, shown))
    if len(text) > 80:
        shown += "..."
    return f"`{shown}`"


def _printable(character: str) -> str:
    if character.isprintable():
        return character
    return " " if character.isspace() else "?"
