"""The commits that a task's work takes back, whether by `git revert` or by hand."""

from __future__ import annotations

import os
import re
from collections import Counter

from passdown.harness.tree.workspace import Workspace
from passdown.system.commits import Commit, commits_named
from passdown.system.git import PARTIAL_DEPTH, Git, GitError, literal

_COMMITS_COMPARED = 100


def undone_commits(workspace: Workspace) -> list[Commit]:
    """Those of which every change is reversed, whatever else the work does."""
    git, base, work = workspace.git, workspace.claim.base, set(workspace.work)
    paths = [path for path in sorted(work) if "\n" not in path]
    if not paths:
        return []
    # On its input, since there may be more paths than a command line holds.
    wanted = "\n".join([base, "--", *literal(*paths), ""])
    depth = PARTIAL_DEPTH if git.is_partial() else _COMMITS_COMPARED
    which = (f"-{depth}", "--min-parents=1", "--no-merges", "--stdin")
    names = git.run("rev-list", *which, stdin=os.fsencode(wanted)).decode().split()
    result = ""
    taken_back: dict[str, Counter[bytes]] = {}
    undone = []
    for commit in commits_named(git, names):
        edited = set(commit.edits).difference(workspace.project.own_files(commit.edits))
        if not edited or not edited <= work:
            continue
        result = result or workspace.as_commit(sorted(work), "For comparison")
        for path in edited:
            if path not in taken_back:
                taken_back[path] = _changes(git, result, base, path)
            made = _changes(git, f"{commit.id}^", commit.id, path)
            if not made or not made <= taken_back[path]:
                break
        else:
            undone.append(commit)
    return undone


def _changes(git: Git, before: str, after: str, path: str) -> Counter[bytes]:
    """Each run of changed lines, without its place, which later commits may have moved."""
    how = ("-p", "-U0", "--full-index", "--no-ext-diff", "--no-textconv")
    try:
        patch = git.run("diff-tree", *how, before, after, "--", *literal(path))
    except GitError:  # a partial clone may lack the file
        return Counter()
    _, *hunks = re.split(rb"(?m)^@@ .*\n", patch)
    # A binary or empty file, or a change of mode, has only a header.
    return Counter(hunks or patch.splitlines())
