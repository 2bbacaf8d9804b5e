"""Follow a session into another worktree of its repository.

Each checkout that a session works in has a record of it, in that checkout's own store. Beside each
record is the same list of those checkouts: it begins with the first, and ends with the present one.

Every tool call in a worktree comes through here, so what only a move needs is imported on demand.
"""

from __future__ import annotations

import os

from passdown.records.session_rules import SessionRules, read_stored
from passdown.store.layout import (
    CHECKOUTS,
    RECORD,
    TRAIL,
    TRAIL_AWAY,
    ancestors,
    find_root,
    find_worktree,
    git_directory,
    session_path,
    store_path,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from passdown.hosts.events import HookEvent


def follow(known: SessionRules, event: HookEvent) -> SessionRules:
    """The rules for this event, from the checkout that now has the session's trail."""
    checkouts = _checkouts(known)
    first = _rules_in(checkouts[0], known.key) or known
    present = _rules_in(checkouts[-1], known.key) or first
    here = _checkout_holding(event.cwd, first.root) or present.root
    has_moved = here != checkouts[-1] or here != present.root
    if has_moved and _may_move(present, event) and find_root(here) == here:
        present = _move(first, present, here, event)
    if present.root != first.root and not event.subagent:
        _keep_spare_trail(first, present, event)
        if event.kind == "prompt":  # the register of the first checkout may have changed
            first = _refreshed(first.root, first.key) or first
    present.extend_to([first.root, *checkouts, here], first)
    return present


def find_elsewhere(root: str, key: str) -> SessionRules | None:
    """The session's rules in another checkout, for a host that does not say where it began."""
    top = find_worktree(root)
    if top is None:
        return None
    for other in _other_worktrees(top):
        if rules := SessionRules.load(_counterpart(root, top, other), key):
            return rules
    return None


def _may_move(present: SessionRules, event: HookEvent) -> bool:
    """A stopped session stays with its stop, which the other checkout's files would not show."""
    blocked = present.rules.stop and present.enforce
    return present.attended and not (blocked or event.subagent or event.kind == "end")


def _move(first: SessionRules, present: SessionRules, root: str, event: HookEvent) -> SessionRules:
    from pathlib import Path

    from passdown.sessions.moving import move_session
    from passdown.store.store import Store

    # The session's own lock, since its tool calls come side by side and each store has another.
    with Store(Path(first.root), Path(first.folder)).lock():
        checkouts = _checkouts(first)
        if checkouts[-1] != root or _rules_in(root, first.key) is None:
            mid_turn = event.kind not in ("start", "prompt")
            if not move_session(first.key, present.root, root, mid_turn=mid_turn):
                return present
            between = [each for each in checkouts[1:] if each not in (first.root, root)]
            checkouts = [first.root, *between, root]
            for each in filter(os.path.isdir, checkouts):
                store = Store(Path(each))
                store.write(session_path(str(store.folder), first.key, CHECKOUTS), checkouts)
    return _rules_in(root, first.key) or present


def _keep_spare_trail(first: SessionRules, present: SessionRules, event: HookEvent) -> None:
    """A call may remove the worktree, and with it the store that holds the request under way."""
    try:
        if event.kind in ("prompt", "turn", "end"):
            os.unlink(first.path(TRAIL_AWAY))
        elif event.kind == "before" and any(a.kind in ("run", "tool") for a in event.actions):
            with open(present.path(TRAIL), "rb") as file:
                trail = file.read()
            with open(first.path(TRAIL_AWAY), "wb", opener=_open_privately) as spare:
                spare.write(trail)
    except OSError:
        pass


def _open_privately(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _checkouts(rules: SessionRules) -> list[str]:
    try:
        listed = read_stored(rules.path(CHECKOUTS))
        return [root for root in listed if os.path.isabs(root)] or [rules.root]
    except (OSError, ValueError, LookupError, TypeError):
        return [rules.root]


def _rules_in(root: str, key: str) -> SessionRules | None:
    """None where the session has no record, as in a worktree that has been removed."""
    rules = SessionRules.load(root, key)
    if rules or not os.path.exists(session_path(store_path(root), key, RECORD)):
        return rules
    return _refreshed(root, key)


def _refreshed(root: str, key: str) -> SessionRules | None:
    from passdown.sessions.moving import refresh_rules

    refresh_rules(root, key)
    return SessionRules.load(root, key)


def _checkout_holding(folder: str, root: str) -> str | None:
    """The project's root in whichever worktree of its repository holds the folder."""
    top = find_worktree(root)
    if top is None or not folder:
        return None
    common = _common_directory(top)
    for other in ancestors(os.path.realpath(folder)):
        if os.path.exists(os.path.join(other, ".git")) and _common_directory(other) == common:
            return _counterpart(root, top, other)
    return None


def _counterpart(root: str, top: str, other_top: str) -> str:
    return os.path.normpath(os.path.join(other_top, os.path.relpath(root, top)))


def _common_directory(top: str) -> str:
    """The git directory that all the repository's worktrees share."""
    own = git_directory(top)
    return os.path.realpath(_path_in(own, "commondir") or own)


def _other_worktrees(top: str) -> list[str]:
    common = _common_directory(top)
    folder = os.path.join(common, "worktrees")
    names = sorted(os.listdir(folder)) if os.path.isdir(folder) else []
    marks = [common, *(_path_in(os.path.join(folder, name), "gitdir") for name in names)]
    tops = [os.path.dirname(mark) for mark in marks if os.path.basename(mark) == ".git"]
    return [other for other in map(os.path.realpath, tops) if other != top]


def _path_in(folder: str, name: str) -> str:
    """The path that one of git's small files holds; blank if there is no such file."""
    try:
        with open(os.path.join(folder, name), "rb") as file:
            return os.path.join(folder, os.fsdecode(file.read(8192).strip()))
    except OSError:
        return ""
