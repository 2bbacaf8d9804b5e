"""Changes to denied files that the guard could not foresee, as a script or a formatter makes.

The files are compared across one turn, so what a person changes between turns is never counted.
"""

import time
from collections.abc import Callable

from msgspec import Struct

from passdown.base.text import listing, one_line
from passdown.contract.authority import split_rule
from passdown.guard import paths
from passdown.guard.effects import Write
from passdown.project import Project
from passdown.records.checkpoints import written_by_others
from passdown.records.record import Record, journal_of, session_file
from passdown.store import journal
from passdown.store.layout import SETTINGS, WATCHED
from passdown.system.commits import commits_made_here
from passdown.system.revision import Snapshot, differing

_SHOWN = 5


class Watched(Struct, omit_defaults=True):
    """How things stood when the turn began."""

    time: float
    head: str
    offset: int  # in the journal
    globs: list[str]  # that the session may not write
    files: str  # names a list of files in the store; blank if there is no glob
    uncommitted: list[str]
    unlisted: dict[str, str]  # the state of passdown.toml, and of denied files that git ignores
    originals: dict[str, str]  # what each reported file held before, so that undoing is no news
    untold: str = ""  # for the agent, where the end of its turn could not carry it


def _load(project: Project, record: Record) -> Watched | None:
    return project.store.read(session_file(project.store, record, WATCHED), Watched)


def _save(project: Project, record: Record, watched: Watched) -> bool:
    return project.store.write(session_file(project.store, record, WATCHED), watched)


def denied_globs(record: Record) -> list[str]:
    rules = map(split_rule, record.held.deny)
    return [glob or "**" for kind, glob in rules if kind == "write"]


def _denying(globs: list[str], path: str, project: Project) -> str:
    """The first glob that covers the path."""
    return next((glob for glob in globs if Write(path).touches(glob, str(project.root))), "")


def _with_plain_line_ends(data: bytes | None) -> bytes | None:
    return data and data.replace(b"\r\n", b"\n")


def _settings_are_committed(project: Project) -> bool:
    try:
        on_disk = (project.root / SETTINGS).read_bytes()
    except OSError:
        on_disk = None
    committed = project.git.file_at("HEAD", SETTINGS) if project.git else None
    return _with_plain_line_ends(on_disk) == _with_plain_line_ends(committed)


def _unlisted(
    project: Project, globs: list[str], snapshot: Callable[[], Snapshot]
) -> dict[str, str]:
    """An ignored folder may be huge, so only its top is looked at, and no file in it is read."""
    root = str(project.root)
    names = []
    for glob in globs:
        names += [paths.from_root(path, root) for path in paths.expand(f"{root}/{glob}")]
    own = project.own_files(names)
    states = {SETTINGS: Snapshot(project.root, {}).direct_id(SETTINGS) or ""}
    for name in names:
        file = project.root / name
        if name not in snapshot().files and name not in own and file.is_file():
            states[name] = journal.signature(str(file))
    return states


def watch(project: Project, record: Record, snapshot: Callable[[], Snapshot]) -> str:
    """Begin a turn. Returns what the agent has yet to be told of the last one."""
    old = _load(project, record)
    _save(project, record, _as_now(project, record, snapshot, old))
    return old.untold if old else ""


def _as_now(
    project: Project, record: Record, snapshot: Callable[[], Snapshot], old: Watched | None
) -> Watched:
    globs = denied_globs(record)
    uncommitted = [] if _settings_are_committed(project) else [SETTINGS]
    if globs:
        uncommitted += snapshot().uncommitted  # all, since matching each would take longer
    return Watched(
        time=time.time(),
        head=(project.git and project.git.commit_id()) or "",
        offset=journal_of(project.store, record, old.offset if old else 0).end,
        globs=globs,
        files=project.store.save_snapshot(snapshot()) if globs else "",
        uncommitted=uncommitted,
        unlisted=_unlisted(project, globs, snapshot),
        originals=old.originals if old else {},
    )


def review(project: Project, record: Record, snapshot: Callable[[], Snapshot]) -> str:
    """End a turn. Returns a sentence on the denied files that it changed, if there are any."""
    before = _load(project, record)
    if before is None:
        return ""
    rows = journal_of(project.store, record, before.offset)
    if not rows.of_kind(journal.EFFECT):
        return ""  # it ran nothing, so any change is someone else's
    after = _as_now(project, record, snapshot, before)
    after.untold = before.untold
    changes = _changes(project, before, snapshot)
    if changes:
        foreseen = rows.targets(journal.WRITE) | written_by_others(project, record)
        for path in foreseen | _brought_by_git(project, before, after, list(changes)):
            changes.pop(path, None)
    changed = []
    for path, (was, now) in changes.items():
        if after.originals.setdefault(path, was) == now:
            del after.originals[path]
        else:
            changed.append(_with_rule(project, before.globs, path))
    if not _save(project, record, after) or not changed:  # unsaved, it would be told for ever
        return ""
    return f"{listing(changed, _SHOWN)} changed during the turn"


def tell_later(project: Project, record: Record, text: str) -> None:
    if watched := _load(project, record):
        watched.untold = f"{watched.untold}\n{text}".strip()
        _save(project, record, watched)


def _changes(
    project: Project, before: Watched, snapshot: Callable[[], Snapshot]
) -> dict[str, tuple[str, str]]:
    """Each denied file that differs, with its state before and now; blank if it is absent."""
    old_files = project.store.load_files(before.files) if before.files else None
    new_files = snapshot().files if old_files is not None else {}
    old_files = old_files or {}
    unlisted = _unlisted(project, before.globs, snapshot)
    changes = {}
    for path in differing(old_files, new_files):
        is_ignored = path in unlisted or path in before.unlisted  # so only .gitignore changed
        if not is_ignored and _denying(before.globs, path, project):
            changes[path] = old_files.get(path, ""), new_files.get(path, "")
    for path in differing(before.unlisted, unlisted):
        if path not in old_files and path not in new_files:
            changes[path] = before.unlisted.get(path, ""), unlisted.get(path, "")
    return changes


def _brought_by_git(
    project: Project, before: Watched, after: Watched, names: list[str]
) -> set[str]:
    """Those that a switch, pull or merge explains: as committed then and now, and not by us."""
    git = project.git
    if git is None:
        return set()
    ignored = {*before.unlisted, *after.unlisted} - {SETTINGS}
    brought = set(names) - ignored - set(before.uncommitted)
    if git.open_operation() is None:  # else what git brought is not committed yet
        brought -= set(after.uncommitted)
    for commit in commits_made_here(git, int(before.time)) if brought else ():
        # git's times are whole seconds, so this one may be a person's, from just before the turn.
        if commit.edits.keys() & brought and not git.is_ancestor(commit.id, before.head):
            brought -= commit.edits.keys()
    return brought


def _with_rule(project: Project, globs: list[str], path: str) -> str:
    if path == SETTINGS:
        return f"{SETTINGS} (for a person only)"
    rule = one_line(_denying(globs, path, project), 100)
    return f"{one_line(path, 200)} (denied by `write:{rule}`)"
