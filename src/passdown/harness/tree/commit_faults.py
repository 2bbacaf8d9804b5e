"""Tell a commit that git would refuse whatever it held, from one whose work a hook objects to."""

from __future__ import annotations

import os
import re
import tempfile
from pathlib import Path

from passdown.harness.tree.workspace import Workspace
from passdown.system.git import Git, GitError

# As shells, env, git and pre-commit say that a hook's program is missing.
_MISSING = r"""(?mx) :\ (?:command\ )?not\ found$ | \bcommand\ not\ found:
    | ^(?:\S*/)?(?:env|xargs):\ .*No\ such\ file | \bcannot\ (?:run|exec|spawn)\ \S*hooks/
    | \bExecutable\ `.*`\ not\ found | `pre-commit`\ not\ found"""


def message_fault(git: Git, message: str) -> str:
    """Why git would refuse any commit with this message. It is tried on no branch and no file."""
    if git.ask("config", "--bool", "commit.gpgSign") == "true":
        try:
            git.run("commit-tree", "-S", "-m", "A trial of signing", "HEAD^{tree}")
        except GitError as error:
            return f"git cannot sign a commit: {error.said}"
    with tempfile.TemporaryDirectory(prefix="passdown-") as folder:
        file = Path(folder, "COMMIT_EDITMSG")
        file.write_bytes(os.fsencode(f"{message}\n"))
        for hook, *more in (("prepare-commit-msg", "message"), ("commit-msg",)):
            if (said := _hook_refusal(git, hook, str(file), *more)) is not None:
                subject = message.partition("\n")[0]
                return f'The {hook} hook refuses the message "{subject}": {said}'
    return ""


def commit_fault(workspace: Workspace, message: str, refusal: GitError) -> str:
    """The cause of a refusal that no change to the work could clear. Blank if one could."""
    git = workspace.git
    if fault := message_fault(git, message):
        return fault
    if not _has_hook(git, "pre-commit"):
        return refusal.message
    if re.search(_MISSING, refusal.said):
        return f"A program that the pre-commit hook needs is missing: {refusal.said}"
    workspace.set_aside()
    try:
        said = _hook_refusal(git, "pre-commit")
    finally:
        workspace.take_back()
    if said is not None and _gist(said) == _gist(refusal.said):
        return f"The pre-commit hook refuses a commit even without this work: {said}"
    return ""


def _gist(said: str) -> list[str]:
    """Without figures such as times, or the lines of a hook runner's steps that did not fail."""
    lines = [line for line in said.splitlines() if not line.endswith(("Passed", "Skipped"))]
    return re.findall(r"[^\W\d]+", "\n".join(lines))


def _has_hook(git: Git, name: str) -> bool:
    return os.access(git.folder / git.text("rev-parse", "--git-path", f"hooks/{name}"), os.X_OK)


def _hook_refusal(git: Git, name: str, *args: str) -> str | None:
    """What the hook said, if it failed."""
    if not _has_hook(git, name) or git.version() < (2, 36):  # which brought `git hook`
        return None
    try:
        git.run("hook", "run", name, "--", *args)
    except GitError as error:
        return error.said
    return None
