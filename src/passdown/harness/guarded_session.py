"""Hold a session, and put back what it did to git and to files that are not its own."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator

from passdown.agents.protocol import Outcome, Usage
from passdown.base.text import listing, printable
from passdown.harness.attempt_log import save_log
from passdown.harness.conversation import Conversation
from passdown.harness.run import RunContext, Update
from passdown.harness.tree.protected_files import (
    guard_files,
    restore_guarded,
)
from passdown.harness.tree.untracked_files import put_back_deleted
from passdown.harness.tree.workspace import Workspace
from passdown.system.processes import Cancelled
from passdown.system.revision import Files


def talk_guarded(
    run: RunContext, workspace: Workspace, talk: Conversation, resume: str
) -> tuple[Outcome, dict[str, str]]:
    """Also returns the guarded files that the agent changed, which are put back, and why."""
    log = talk.log
    started = time.monotonic()
    guard_files(workspace, talk.session.gate.rules)
    before = workspace.snapshot.files
    run.spent[log.id] = Usage()
    try:
        outcome = talk.hold(resume)
    except Cancelled:
        log.result = "interrupted"
        log.outcome = Outcome("interrupted", usage=run.spent[log.id])
        raise
    finally:
        workspace.undo_commits()
        restored = restore_guarded(workspace)
        put_back = put_back_deleted(workspace)
        workspace.look()
        talk.session.close()
        log.seconds = round(time.monotonic() - started, 2)
        save_log(run.project.store, log)
    for said in _what_befell_theirs(workspace, before, put_back):
        run.report(Update("warning", printable(said), log.task, log.attempt))
    return outcome, dict.fromkeys(restored, "is not the session's to change")


def _what_befell_theirs(workspace: Workspace, before: Files, put_back: list[str]) -> Iterator[str]:
    root, files = workspace.project.root, workspace.snapshot.files
    differing = [path for path in workspace.claim.theirs if before.get(path) != files.get(path)]
    if put_back:
        yield f"The agent deleted your untracked {listing(put_back)}, which passdown put back."
    if lost := [path for path in differing if not os.path.lexists(root / path)]:
        yield f"The agent deleted your untracked {listing(lost)}, and passdown has no copy."
    if edited := [path for path in differing if path in files]:
        yield f"The agent changed your untracked {listing(edited)}, which stays uncommitted."
    if exposed := workspace.exposed:
        yield (
            f"git no longer ignores your {listing(exposed)}, which stays uncommitted."
            " Look at .gitignore."
        )
