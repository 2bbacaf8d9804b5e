"""What a planning session is told. The proof of each task depends on how it is planned."""

from __future__ import annotations

from passdown.base.redact import redact
from passdown.base.text import listing, one_line, printable
from passdown.briefing import in_force
from passdown.briefing.room import Budget, Bullets
from passdown.harness.planning.answer import TASK_LIMIT
from passdown.tasks.files import TaskBook
from passdown.tasks.plans import awaits_approval
from passdown.verifier.state import State

_PROJECT_ROOM = 20_000
_LEAST_SHARE = 1000
_OPENING = """\
# passdown planning session
Turn the request below into tasks. This session is read-only: read the code and its tests, change \
nothing, and do none of the work. No person is here, so where the request is silent, choose what \
its author would expect, and say so in the task's details.
"""
_HOW = f"""\
## How each task will be done and judged
A fresh session does each task. It sees the request, the project's rules and that one task, and \
nothing of this session or of the other tasks' details. passdown then commits the work as done \
only if all of this holds:
1. With the task's tests in place and its code taken out, its check fails.
2. With all of the work, its check passes, and at least one test ran.
3. No test that passed before fails, is skipped or is gone, and the standard checks pass.

## So plan like this
- A task is one small commit: one behaviour, with its own new tests. Use as few tasks as that \
allows, at most {TASK_LIMIT}, and cover the whole request and nothing more.
- No task only writes tests, investigates, prepares or verifies: it could not be proved. Put \
documentation and refactoring in the task whose behaviour needs them.
- Give each task a new test file of its own, named and placed like the project's others, so that \
its runner finds it. The details name that file.
- The check runs just that file with the project's real test runner, started as the project starts \
it, such as `pytest -q tests/test_fee.py`, `node --test test/fee.test.js` or \
`npx vitest run src/fee.test.ts`. passdown counts the tests of those three, also behind `npm test`.
- The check is one plain command, run from the project's root in a fresh worktree: no absolute \
path, `cd`, pipe, `|| true`, `grep`, install, watch mode, network or secret.
- Each task leaves the project working. If it must change what an old test expects, its details \
say which test, and that the test keeps its name.
- Tasks may run side by side. One that needs another's work, or changes the same code, must come \
`after` it. Those that only add lines to one file, such as a README or an index of exports, need \
not: passdown merges such additions.
- The details are all that its session gets: the files to change, exact names and signatures that \
other tasks rely on, the behaviour with its edge cases, and what the tests must show. Keep them \
under 2,500 characters.

## Your answer
End your final message with one JSON list, in a ```json fence, of the tasks in their order. Each \
is an object with these keys:
- "id": a short new name, of letters, digits and hyphens
- "title": one line under 66 characters, fit to be the commit's subject
- "details": a string
- "after": a list of the ids that must be finished first
- "check": the command
"""


def planning_prompt(state: State, request: str, ignored: list[str]) -> str:
    """`ignored` is what the person's tree has, and the session's copy lacks."""
    parts = _about_project(state, ignored)
    budget = Budget(_PROJECT_ROOM)
    for part in parts:
        budget.grant(part, _LEAST_SHARE)
    for part in parts:
        budget.grant(part)
    lines = [line for part in parts for line in part.text]
    for part in parts:
        if part.left_out:
            lines.append(f"{part.left_out:,} more {part.noun} did not fit; see .passdown/.")
    return "\n".join([_OPENING, "## The request", request, *lines, "", _HOW])


def _about_project(state: State, ignored: list[str]) -> list[Bullets]:
    project = state.project
    settings = project.settings
    entries = [entry for entry in state.entries if not entry.history]
    facts = [f"Standard check, run after every task anyway: `{c}`" for c in settings.checks]
    if settings.setup:
        facts.append(f"A fresh worktree is prepared by: `{settings.setup}`")
    if ignored:
        facts.append(f"Ignored by git, so not in this copy or a fresh worktree: {listing(ignored)}")
    facts.append(f"The tasks' sessions have these permissions: {state.authority.describe()}")
    goal, source = state.goal_and_source
    if source in ("the handoff", "the settings"):
        facts.append(f"Its goal: {goal}")
    handoff = [project.handoff_name] if state.history.current else []
    tasks = [
        f"{task.id} ({task.status}): {one_line(task.title, 100)}"
        for task in sorted(TaskBook(project.root).tasks, key=lambda task: task.finished)
        if not awaits_approval(task)
    ]
    return [
        in_force.entry_list("## Constraints", "constraint", entries),
        Bullets("## The project", "facts", facts),
        in_force.entry_list("## Decisions (settled, do not reopen)", "decision", entries),
        Bullets("## Existing tasks (do not repeat them; `after` may name them)", "tasks", tasks),
        in_force.entry_list("## Dead ends", "dead-end", entries),
        in_force.entry_list("## Risks", "risk", entries),
        in_force.entry_list("## Open questions", "question", entries),
        Bullets("## Read first", "files to read", [*handoff, *settings.read]),
    ]


def asking_again(fault: str, answer: str) -> str:
    """To follow the whole prompt, since the conversation may not be one that can be resumed."""
    return (
        f"\n## Your earlier answer\n{printable(redact(answer[-50_000:])[0])}\n\n"
        f"That answer could not be used. {fault} Give the whole JSON list again, corrected.\n"
    )
