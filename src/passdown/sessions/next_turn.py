"""Leave what lets the session's next prompt, and the end of its turn, take the quiet path."""

from __future__ import annotations

import os

from msgspec.structs import asdict

from passdown.handoff.register import REGISTER
from passdown.project import Project
from passdown.records.quiet import Quiet, files_stamp, stamp_of
from passdown.records.record import Record, session_file
from passdown.sessions import due, turns, unforeseen
from passdown.sessions.session import Session
from passdown.sessions.trail import trail_is_turned_off
from passdown.store.layout import (
    HANDOFF_NAMES,
    MANIFESTS,
    QUIET,
    QUIET_STATUS,
    SETTINGS,
    find_worktree,
    git_directory,
    safe_name,
)
from passdown.system.stamps import disk_time
from passdown.verifier.seen_commands import JUST_SEEN, UNSEEN

# A commit, a switch, a reset or a new setting writes to one of these.
_GIT_FILES = ("HEAD", "index", "logs/HEAD", "reftable/tables.list", "config")


def moment(session: Session) -> int | None:
    """Ask before anything of the project is read."""
    return disk_time(session_file(session.project.store, session.record))


def get_ready(session: Session, began: int | None) -> None:
    """The end of a turn has read the files, so it does what the next prompt would do with them."""
    project, record = session.project, session.record
    if record.context.headless or not _may_go_quiet(project, record):
        return
    if trail_is_turned_off(project):
        return
    if turns.may_have_rewritten_handoff(session, record):
        return  # another window may be writing it, and a copy would pass for a person's review
    with session.updating() as record:
        turns.start_from_now(session, record)
    if untold := unforeseen.watch(project, record, session.files_now):
        unforeseen.tell_later(project, record, untold)
    else:
        mark_quiet(session, began)


def _may_go_quiet(project: Project, record: Record) -> bool:
    """Whether a prompt has nothing to tell, and nothing to record but its words."""
    if project.git is None or not record.keeps_trail or not record.context.attended:
        return False
    if record.stopped or record.ended or record.sent or record.wound_down:
        return False
    return not any(finding.code in (UNSEEN, JUST_SEEN) for finding in record.findings)


def mark_quiet(session: Session, began: int | None) -> None:
    """The session has been brought up to date with a state that was read after `began`."""
    project, known = session.project, session.record
    if began is None or not _may_go_quiet(project, known):
        return
    denied = unforeseen.denied_globs(known)
    landmarks = _landmarks(project)
    landmarks_now = stamp_of(landmarks, began)
    status = session.files_now().git_status
    files_now = files_stamp(str(project.root), status, denied, began)
    if landmarks_now is None or files_now is None:
        return
    store = project.store
    may_seal = turns.may_have_rewritten_handoff(session, known)  # as after an interrupted turn
    quiet = Quiet(
        branch=project.branch_label,
        journal=known.progress.offset,
        landmarks=landmarks,
        landmarks_stamp=landmarks_now,
        denied=denied,
        files_stamp=files_now,
        files=str(store.path(MANIFESTS, safe_name(known.progress.turn))),
        transcript=known.context.transcript,
        tally=asdict(known.tally),
        leeway=None if may_seal else due.leeway(session.state, known),
    )
    with store.lock():
        if session.record == known and not store.lost_a_write:
            store.write_bytes(session_file(store, known, QUIET_STATUS), status)
            store.write(session_file(store, known, QUIET), quiet)


def _landmarks(project: Project) -> list[str]:
    root = str(project.root)
    git_folder = git_directory(find_worktree(root) or root)
    names = (SETTINGS, REGISTER, project.handoff_name, *HANDOFF_NAMES)
    own = [os.path.join(root, name) for name in names]
    paths = [*own, *map(os.path.realpath, own)]
    paths += [os.path.join(git_folder, name) for name in _GIT_FILES]
    return list(dict.fromkeys(paths))
