"""Hold a session, and put back what it did to git and to files that are not its own."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator

from passdown.agents.protocol import Outcome, Usage
from passdown.base.errors import PassdownError
from passdown.base.text import listing, printable
from passdown.harness.attempt_log import save_log
from passdown.harness.conversation import Conversation
from passdown.harness.run import Halt, RunContext
from passdown.harness.tree.ignored_files import (
    follow_ignored,
    ignored_work,
    note_ignored_files,
    open_repositories,
    without,
)
from passdown.harness.tree.protected_files import guard_files, restore_guarded, share_proposals
from passdown.harness.tree.refs import moved_refs, read_refs, settle_commits
from passdown.harness.tree.session_git import session_environment
from passdown.harness.tree.untracked_files import keep_overwritten, put_back_deleted
from passdown.harness.tree.workspace import Workspace
from passdown.system.processes import Cancelled
from passdown.system.revision import Files


def talk_guarded(
    run: RunContext, workspace: Workspace, talk: Conversation, resume: str
) -> tuple[Outcome, dict[str, str]]:
    """Also returns the guarded files that the agent changed, which are put back, and why."""
    log, claim = talk.log, workspace.claim
    started = time.monotonic()

    def warn(*sentences: str) -> None:
        for sentence in sentences:
            run.report_side_effect(printable(sentence), log.task, log.attempt)

    claim.committer = f"passdown session {log.id}"
    claim.began = time.time()
    note_ignored_files(workspace)
    guard_files(workspace, talk.session.gate.rules)
    talk.env |= session_environment(workspace, push=run.project.settings.run.push)
    refs = read_refs(workspace.git)
    run.spent[log.id] = Usage()
    try:
        try:
            outcome = talk.hold(resume)
        finally:
            if moved := moved_refs(workspace, refs, run.project.branch):
                warn(f"Other refs moved during the session, and stay so: {listing(moved)}.")
            restored = _put_right(run, workspace, warn)
        # Nothing of a replay or a pilot is committed or parked.
        if claim.task == log.task and not run.options.pilot:
            _account_for_hidden(run, workspace, warn)
    except (Cancelled, PassdownError):
        log.result = "interrupted"
        log.outcome = Outcome("interrupted", usage=run.spent[log.id])
        raise
    finally:
        talk.session.close()
        log.seconds = round(time.monotonic() - started, 2)
        save_log(run.project.store, log)
    return outcome, dict.fromkeys(restored, "is not the session's to change")


def _put_right(run: RunContext, workspace: Workspace, warn: Callable[..., None]) -> list[str]:
    before, base = workspace.snapshot.files, workspace.claim.base
    try:
        warn(*settle_commits(workspace))
    finally:
        with run.lock:
            warn(*share_proposals(workspace, run.project))
        restored = restore_guarded(workspace, base)
        kept = keep_overwritten(workspace)
        put_back = put_back_deleted(workspace)
        workspace.look()
        warn(*_what_befell_theirs(workspace, before, put_back, kept))
        warn(*follow_ignored(workspace))
    return restored


def _what_befell_theirs(
    workspace: Workspace, before: Files, put_back: list[str], kept: dict[str, str]
) -> Iterator[str]:
    root, files = workspace.project.root, workspace.snapshot.files
    differing = [path for path in workspace.claim.theirs if before.get(path) != files.get(path)]
    if put_back:
        yield f"The agent deleted your untracked {listing(put_back)}, which passdown put back."
    if lost := [path for path in differing if not os.path.lexists(root / path)]:
        yield f"The agent deleted your untracked {listing(lost)}, and passdown has no copy."
    if edited := [path for path in differing if path in files]:
        copies = [kept[path] for path in edited if path in kept]
        yours = f"As it was before: {listing(copies)}." if copies else "passdown has no copy."
        yield (
            f"The agent changed your untracked {listing(edited)}, which stays uncommitted. {yours}"
        )
    if exposed := workspace.exposed:
        yield (
            f"git no longer ignores your {listing(exposed)}, which stays uncommitted."
            " Look at .gitignore."
        )


def _account_for_hidden(run: RunContext, workspace: Workspace, warn: Callable[..., None]) -> None:
    """Halts if the task's check passes only thanks to work that its commit would lack."""
    hidden = workspace.hidden()
    warn(*open_repositories(workspace, hidden.repositories))
    task = run.book().find(workspace.claim.task) if hidden.ignored else None
    paths = ignored_work(workspace, hidden.ignored, task.check) if task else []
    if not task or not paths:
        return
    names = printable(listing(paths))
    where = "It stays in the tree."
    fix = "Commit it yourself with `git add -f`, or delete it, then run again."
    if workspace.claim.tree:
        ref = workspace.park(paths, "ignored")
        where = f"It is kept on {ref}."
        fix = f"Take it with `git checkout {ref} -- PATH` and commit it, then run again."
    if task.check:
        checker = run.checker(workspace.project.root, task)
        with workspace.checking():
            with without(workspace, paths):
                fails_without = checker.run(task.check).result != "passed"
            needed = fails_without and checker.run(task.check).result == "passed"
        if needed:
            raise Halt(
                f"Task {task.id} passes its check only with {names}, which git ignores, so no"
                f" commit would hold the work. {where}",
                fix,
            )
    warn(f"The session made {names}, which git ignores, so it goes into no commit. {where}")
