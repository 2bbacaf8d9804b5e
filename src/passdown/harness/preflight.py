"""What a run checks, arranges and says before its first task."""

from __future__ import annotations

from collections.abc import Callable

from passdown.base.errors import PassdownError
from passdown.base.text import listing, plural, printable
from passdown.harness.run import RunContext, Update
from passdown.harness.tree.workspace import Workspace, refuse_own_changes
from passdown.project import Project
from passdown.store.branch_switches import Switch, log_switch, switches_to
from passdown.store.layout import SETTINGS
from passdown.store.store import Store
from passdown.system.git import Git
from passdown.verifier.state import State


def require_commits(git: Git) -> None:
    if git.commit_id() is None:
        raise PassdownError(
            "This repository has no commit yet.", "Make a first commit, then run again."
        )
    if git.ask("var", "GIT_COMMITTER_IDENT") is None:
        raise PassdownError(
            "git does not know who commits.", "Set user.name and user.email with `git config`."
        )
    if operation := git.open_operation():
        raise PassdownError(
            f"git has {operation}, which a run's commits would get mixed up in.",
            f"{operation.fix} Then run again.",
        )


def refuse_dirty(project: Project, report: Callable[[Update], None]) -> None:
    snapshot = project.snapshot()
    refuse_own_changes(sorted(snapshot.edited))
    if untracked := [printable(path) for path in sorted(snapshot.untracked)]:
        said = f"Your untracked files stay out of every commit: {listing(untracked, 5)}."
        report(Update("info", said))


def switch_branch(
    git: Git, store: Store, branch: str, held: Workspace | None, report: Callable[[Update], None]
) -> None:
    left = git.branch()
    if not branch or left == branch:
        return
    if branch.startswith("-") or git.ask("check-ref-format", "--branch", branch) is None:
        raise PassdownError(f"`{branch}` cannot name a branch.", "Choose another name.")
    tip = git.commit_id(f"refs/heads/{branch}")
    # An earlier run's branch that was merged whole begins again here. A person's is never moved.
    is_ours = tip is None or any(switch.ours for switch in switches_to(store, branch))
    if tip is None or (is_ours and git.is_ancestor(tip, "HEAD")):
        # Unlike `switch -C`, this is refused if another worktree has the branch.
        git.run("branch", "--force", "--no-track", branch, "HEAD")
        git.run("switch", "-q", branch)
    else:
        _switch_to_old_branch(git, branch, tip, report)
    if left:  # so that `review` can say where to merge
        log_switch(store, branch, Switch(left, is_ours))
    report(Update("info", f"This checkout is now on the branch {branch}, and stays there."))
    if held:
        held.claim.branch = branch
        held.claim.base = git.commit_id() or ""
        held.save()


def _switch_to_old_branch(
    git: Git, branch: str, tip: str, report: Callable[[Update], None]
) -> None:
    left = git.branch() or git.commit_id()
    lacking = int(git.text("rev-list", "--count", "HEAD", f"^{tip}", "--"))
    git.run("switch", "-q", branch)
    if lacking:
        said = (
            f"{branch} already exists, and lacks {plural(lacking, 'commit')} of {left}, with"
            f" any tasks added there. Merge {left} into it, or name a new branch."
        )
        report(Update("warning", said))


def announce(run: RunContext) -> None:
    book = run.book()
    book.refuse_cycles()
    if not book.tasks:
        raise PassdownError(
            "There are no tasks.", "Add one with `passdown task add TITLE --check CMD`."
        )
    todo = [task for task in run.options.chosen(book) if task.status == "open"]
    if not todo:
        run.report(Update("info", "No task is open."))
        return
    if run.options.pilot:
        noted = sum(bool(task.pilot_notes) for task in todo)
        said = f"{plural(len(todo) - noted, 'open task')} to investigate"
        run.report(Update("info", f"{said}; {noted} with notes already." if noted else f"{said}."))
        return
    checked = sum(bool(task.check) for task in todo)
    rest = "; the rest can only be claimed" if checked < len(todo) else ""
    run.report(
        Update("info", f"{checked} of {plural(len(todo), 'open task')} can be checked{rest}.")
    )
    if len(todo) > 1 and not _has_goal(run.project):
        said = f"No goal is stated, so each session knows only its task. Set `goal` in {SETTINGS}."
        run.report(Update("info", said))


def _has_goal(project: Project) -> bool:
    try:
        source = State(project).goal_and_source[1]
    except PassdownError:
        return True  # a handoff that cannot be read has its own message, at the first task
    return source not in ("the next step", "nowhere")
