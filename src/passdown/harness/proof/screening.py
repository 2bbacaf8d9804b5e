"""What must not be committed, whatever the checks say."""

from __future__ import annotations

import posixpath
import re

from passdown.base.secrets import formats
from passdown.base.text import listing, printable
from passdown.contract.globs import path_matches
from passdown.handoff.document import has_conflict_markers
from passdown.harness.proof.file_roles import files_of_tests
from passdown.harness.tree.workspace import Workspace
from passdown.sealing.commit_files import secret_in, start_of

_ENVIRONMENT_FILE = r"\.env(\.(local|dev|development|prod|production))*|\.envrc|\.dev\.vars"


def leave_out_local_files(workspace: Workspace) -> None:
    """A new `.env`, and the checks' own report, stay in the tree and are no part of the work."""
    snapshot, report = workspace.snapshot, workspace.project.settings.run.report
    for path in snapshot.untracked.intersection(workspace.work):
        if _is_environment_file(path) or (report and path_matches(report, path)):
            workspace.claim.made[path] = snapshot.files[path]


def left_out(workspace: Workspace) -> list[str]:
    return sorted(filter(_is_environment_file, workspace.claim.made))


def _is_environment_file(path: str) -> bool:
    return bool(re.fullmatch(_ENVIRONMENT_FILE, posixpath.basename(path)))


def why_uncommittable(workspace: Workspace) -> str:
    root, work = workspace.project.root, workspace.work
    files = [path for path in work if (root / path).is_file() and not (root / path).is_symlink()]
    tests = set(files_of_tests(files, workspace.project.settings))
    secrets, conflicts = [], []
    for path in files:
        text = start_of(root / path)
        # A test's made-up password is everyday work, unlike a key in a provider's own form.
        matters = path not in tests or any(
            span.certain for span in formats.find(text, text.lower())
        )
        if matters and (why := secret_in(workspace.git, path)):
            secrets.append(f"{printable(path)} ({why})")
        if has_conflict_markers(text):
            before = workspace.git.file_at(workspace.claim.base, path) or b""
            if not has_conflict_markers(before.decode(errors="replace")):
                conflicts.append(printable(path))
    if secrets:
        return (
            f"Work that holds a secret is not committed: {listing(secrets, 5)}. Read it from the"
            " environment, or use a plain placeholder."
        )
    if conflicts:
        return f"Conflict markers are left in {listing(conflicts)}. Resolve them."
    return ""
