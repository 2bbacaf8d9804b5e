"""Commit the task files, register and handoff, once, when a run ends."""

from __future__ import annotations

from passdown.base.errors import PassdownError
from passdown.contract.findings import stops
from passdown.harness.run import RunContext, Update
from passdown.harness.run_summary import hand_over
from passdown.harness.tree.commit import commit_progress
from passdown.harness.tree.workspace import steady_git
from passdown.project import Project
from passdown.system.files import first_bytes
from passdown.verifier.state import State
from passdown.verifier.verify import verify

_SUBJECT = "Record the tasks' progress"
_CONVENTIONAL = "chore: record the tasks' progress"  # for a hook that wants that form
_BODY = "The task files, register and handoff, as `passdown run` left them."


def commit_records(run: RunContext, branch: str) -> None:
    """`branch` is the run's. A failure is only said: the files are safe, and the run has ended."""
    try:
        refusal = _commit(run, branch)
    except (PassdownError, OSError) as error:
        refusal = str(error)
    if refusal:
        said = f"The task files and the handoff are saved, but not committed: {refusal}"
        run.report(Update("warning", said))


def _commit(run: RunContext, branch: str) -> str:
    project = run.project
    git = steady_git(run.project, run.mark)
    if operation := git.open_operation():
        return f"git has {operation}."
    if Project(project.root, settings=project.settings).branch != branch:
        return f"{branch} is no longer checked out."
    sealed = first_bytes(project.handoff_path)

    def reseal() -> None:
        """Only after a formatter rewrote the handoff, and never so as to clear a stop."""
        nonlocal sealed
        if first_bytes(project.handoff_path) != sealed and not stops(verify(State(project))):
            hand_over(project, None, [])
            sealed = first_bytes(project.handoff_path)

    refusal = commit_progress(project, git, f"{_SUBJECT}\n\n{_BODY}", reseal)
    if refusal:
        refusal = commit_progress(project, git, f"{_CONVENTIONAL}\n\n{_BODY}", reseal)
    return refusal
