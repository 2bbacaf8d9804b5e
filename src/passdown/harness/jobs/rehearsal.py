"""Run the checks in a fresh worktree, and halt unless they mean there what they mean at home.

These are the standard checks, and one ready task's check for each other program. Each runs once. It
runs again to confirm a failure or a new PYTHONPATH, and at home if it fails or uses a shared
environment.
"""

from __future__ import annotations

import re
from pathlib import Path

from passdown.base.text import listing, printable
from passdown.harness.jobs.imports import Checkout
from passdown.harness.jobs.output import Tried, shown, try_command
from passdown.harness.run import Halt, RunContext
from passdown.harness.tree.workspace import Workspace
from passdown.harness.tree.worktrees import CHECKOUT_VARIABLE
from passdown.store.layout import SETTINGS
from passdown.tasks.checks import Checker
from passdown.tasks.task import Task

_OR_ALONE = "Or run without --jobs."


def rehearse(run: RunContext, tree: Workspace, tasks: list[Task]) -> list[str]:
    """Returns the folders that Python must be told to import from the worktree."""
    checkout = Checkout(run.project, tree.claim.base)
    roots: list[str] = []
    if linked := checkout.linked_from(tree.project):
        raise _tests_the_checkout("node_modules in a worktree leads to", linked)
    for command in [*run.project.settings.checks, *(task.check for task in tasks)]:
        if named := checkout.among(re.findall(r"[^\s'\"=;&|()]+", command), checkout.folders):
            raise Halt(
                f"`{command}` names {run.project.root / min(named)} by its full path, so in a"
                " worktree it would not test the task's work. No session was started.",
                f"Use a relative path. {_OR_ALONE}",
            )
    for command, task in _samples(run, tasks).items():
        checker = run.checker(tree.project.root, task)
        with tree.checking():
            there, imports = checkout.watch(tree.project, checker.importing_from(roots), command)
            if found := sorted(imports.roots.difference(roots)):
                roots += found
                there, imports = checkout.watch(
                    tree.project, checker.importing_from(roots), command
                )
        if imports.files:
            raise _tests_the_checkout(f"In a worktree, `{command}` imports", imports.files)
        if imports.shared and not roots and run.project.settings.setup:
            _halt_if_repointed(run, tree, command, task)
        if not there.passed:
            _compare(run, tree, checker.importing_from(roots), command, there, task)
    return roots


def _samples(run: RunContext, tasks: list[Task]) -> dict[str, Task]:
    """Every standard check, and one task's check for each other program."""
    samples = dict.fromkeys(filter(str.strip, run.project.settings.checks), tasks[0])
    for task in tasks:
        if task.check.strip() and task.check.split()[0] not in {c.split()[0] for c in samples}:
            samples[task.check] = task
    return samples


def _tests_the_checkout(what: str, paths: set[str]) -> Halt:
    names = listing([printable(Path(path).as_posix()) for path in sorted(paths)], 3)
    return Halt(
        f"{what} {names} of your own checkout, so the checks would not test a task's work."
        " No session was started.",
        f"Set `setup` in {SETTINGS} to a command that installs the project inside each worktree"
        f" (such as `uv sync` or `npm ci`), and have the checks use that. {_OR_ALONE}",
    )


def _halt_if_repointed(run: RunContext, tree: Workspace, command: str, task: Task) -> None:
    """After `pip install -e .` in a shared environment, every job would test one job's code."""
    scratch = Checkout(tree.project, tree.claim.base)
    _, imports = scratch.watch(run.project, run.checker(run.project.root, task), command)
    if imports.roots:
        raise Halt(
            "`setup` installed a scratch worktree into a Python environment that your checkout"
            " and every job share, so checks would test the wrong code. No session was started.",
            "Run that install again in your checkout, to point it back. Then take it out of"
            f" `setup` in {SETTINGS}, or have it make an environment inside the worktree.",
        )


def _compare(
    run: RunContext, tree: Workspace, checker: Checker, command: str, there: Tried, task: Task
) -> None:
    """A check may fail in both, as when the tests are written first, but not for want of more."""
    here = try_command(run.checker(run.project.root, task), command, {})
    if here.passed:
        with tree.checking():
            there = try_command(checker, command, {})  # it may be flaky
        if there.passed:
            return
        how, cause = "passes in your checkout, but fails in a fresh worktree", there.cause
    elif lacking := [line for line in there.missing if line not in here.missing]:
        how = "lacks something in a fresh worktree that your checkout has"
        cause = shown(lacking[0])
    else:
        return
    setup = run.project.settings.setup
    fix = f"Extend `setup` (`{setup}`)" if setup else "Set `setup`"
    raise Halt(
        f"`{command}` {how}: {cause}. No session was started.",
        f"A worktree has only committed files. {fix} in {SETTINGS} to install or copy the rest;"
        f" ${CHECKOUT_VARIABLE} names your checkout. {_OR_ALONE}",
    )
