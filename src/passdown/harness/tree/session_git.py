"""How git behaves inside a session. All of it is in the environment, and ends with the session."""

from __future__ import annotations

import os
import re

from passdown.harness.tree.workspace import Workspace
from passdown.store.layout import SESSION_GIT_CONFIG

# Only `git push` reads this setting, and it stops at a value that it does not know, quoting it.
# Unlike a hook or a rewritten URL, that holds for every remote and for --no-verify.
_NO_PUSH = b"""[push]
recurseSubmodules = "passdown refuses git push during a run, unless [run] push = true is set"
"""


def session_environment(workspace: Workspace, *, push: bool) -> dict[str, str]:
    """git writes the committer into each commit and reflog entry, which marks the session's own."""
    env = {"GIT_COMMITTER_NAME": workspace.claim.committer}
    if push:
        return env
    store = workspace.project.store
    store.write_bytes(SESSION_GIT_CONFIG, _NO_PUSH)
    file = store.path(SESSION_GIT_CONFIG).as_posix()
    common = workspace.git.text("rev-parse", "--path-format=absolute", "--git-common-dir")
    folder = re.sub(r"[][*?\\\n]", "?", os.path.realpath(common).replace(os.sep, "/"))
    # For this repository, its worktrees and its submodules. A test may push in one of its own.
    settings = [f"includeIf.gitdir:{pattern}.path" for pattern in (folder, f"{folder}/")]
    # One variable, since some hosts drop any with KEY in its name, as GIT_CONFIG_KEY_0 has.
    env["GIT_CONFIG_PARAMETERS"] = " ".join(f"{_quoted(key)}={_quoted(file)}" for key in settings)
    return env


def _quoted(text: str) -> str:
    return "'" + text.replace("'", r"'\''") + "'"
