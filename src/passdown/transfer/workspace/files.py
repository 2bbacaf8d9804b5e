"""Each task's files: those that its sessions get, and those that only its check does."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from passdown.base.errors import PassdownError
from passdown.base.text import one_line
from passdown.store.layout import HANDOFF_NAMES
from passdown.transfer.output import REPORT_MARK
from passdown.transfer.scratch import Tree, read_tree, without_state
from passdown.transfer.suite import Case, Suite
from passdown.transfer.workspace.revisions import Revisions


class TaskFiles(NamedTuple):
    given: Tree
    hidden: Tree
    checkout: Path  # the real folder


def files_of_tasks(path: Path, suite: Suite, out: Path) -> dict[str, TaskFiles]:
    """By task. The suite at `path`, its support files and any report are in none of them."""
    answers = [path.resolve(), out.resolve()]
    if suite.support:
        answers.append((path.parent / suite.support).resolve())
    history = functools.cache(Revisions)

    @functools.cache
    def given(checkout: Path, revision: str) -> Tree:
        if revision:
            files = without_state(history(checkout).files(revision), HANDOFF_NAMES)
        else:
            files = read_tree(checkout, skip=out.resolve())
        marks = [checkout / name for name in files if name.rpartition("/")[2] == REPORT_MARK]
        return _without(files, checkout, [*answers, *(mark.parent for mark in marks)])

    found = {}
    for case in suite.task:
        checkout = (path.parent / case.workspace).resolve()
        hidden = _hidden(case, history(checkout)) if case.hidden else {}
        found[case.id] = TaskFiles(given(checkout, case.revision), hidden, checkout)
    return found


def _without(files: Tree, checkout: Path, paths: Sequence[Path]) -> Tree:
    inside = [path for path in paths if checkout in path.parents]
    folders = tuple(f"{path.relative_to(checkout).as_posix()}/" for path in inside)
    return {name: file for name, file in files.items() if not f"{name}/".startswith(folders)}


def _hidden(case: Case, history: Revisions) -> Tree:
    files = history.files(case.hidden_from)
    for name in case.hidden:
        if name not in files:
            raise PassdownError(
                f"Task {case.id}: `hidden` names {one_line(name)}, which is no file of the"
                " revision in `hidden_from`.",
                "Give each file from the workspace's folder.",
            )
    return {name: files[name] for name in case.hidden}
