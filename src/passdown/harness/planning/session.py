"""Hold the read-only session that answers a request with a plan."""

from __future__ import annotations

import threading
from collections.abc import Callable
from pathlib import Path

from passdown.agents.protocol import Agent, Outcome, Usage
from passdown.base.errors import PassdownError, Refused
from passdown.base.redact import redact, scrub
from passdown.base.text import now, one_line, printable
from passdown.contract.authority import Authority
from passdown.handoff.seal import Grant
from passdown.harness.attempt import verified
from passdown.harness.attempt_log import SessionLog
from passdown.harness.conversation import Conversation
from passdown.harness.planning.answer import read_answer
from passdown.harness.planning.plan import Plan, save_plan
from passdown.harness.planning.project_copy import copy_of, ignored_names
from passdown.harness.planning.prompt import asking_again, planning_prompt
from passdown.harness.run import RunContext, RunOptions, Update
from passdown.harness.watchdog import watched
from passdown.project import Project
from passdown.records.caller import require_person
from passdown.records.record import RUN, Context
from passdown.sealing.commit import require_git
from passdown.sessions.session import stand_up
from passdown.store import layout
from passdown.tasks.files import TaskBook
from passdown.verifier.state import State

REQUEST_LIMIT = 100_000


def make_plan(
    project: Project,
    request: str,
    agent: Agent,
    options: RunOptions,
    report: Callable[[Update], None],
    cancel: threading.Event,
) -> tuple[Plan, Usage]:
    """The plan is saved, and its tasks wait for approval."""
    require_person("plan")
    request = _cleaned(request)
    git = require_git(project)
    TaskBook(project.root).refuse_cycles()
    verified(project, Context(attended=False))
    prompt = planning_prompt(State(project), request, [one_line(n) for n in ignored_names(git)])
    with copy_of(project, git) as copy, watched(copy.store.path(layout.RUN)) as mark:
        run = RunContext(copy, agent, options, report, mark, cancel)
        return _ask_twice(project, run, request, prompt), run.usage


def _cleaned(request: str) -> str:
    if not request.strip() or len(request) > REQUEST_LIMIT:
        raise PassdownError(
            f"The request is {'too long' if request.strip() else 'blank'}.",
            f"Say what is to be done, in at most {REQUEST_LIMIT:,} characters.",
        )
    return printable(redact(request.strip())[0])


def _ask(run: RunContext, prompt: str, resume: str) -> Outcome:
    context = Context(attended=False, limit=Grant.of(Authority.reading_only()), errand=prompt)
    session = stand_up(run.project, RUN, "", context, findings=[])
    log = SessionLog(
        id=session.record.id,
        time=now(),
        task="",
        attempt=len(run.spent) + 1,
        agent=run.agent.name,
        commit="",
        revision="",
        prompt=prompt,
        authority=session.record.authority,
        max_turns=run.options.turns,
    )
    return Conversation(run, session, log).hold(resume)


def _ask_twice(project: Project, run: RunContext, request: str, prompt: str) -> Plan:
    answers: list[str] = []
    resume = ""
    while True:
        outcome = _ask(run, prompt, resume)
        answers.append(outcome.message)
        # One that runs out of turns is asked for its last words, which may be the plan.
        if outcome.ending not in ("finished", "turn limit"):
            raise _no_plan(project, _why_unanswered(run, outcome), answers)
        try:
            return save_plan(project, request, read_answer(outcome.message))
        except PassdownError as error:
            fault = error.message
        if len(answers) > 1 or run.limit_reached():
            raise _no_plan(project, f"The agent gave no usable plan. {fault}", answers)
        run.report(Update("warning", f"{fault} Asking once more."))
        resume = outcome.conversation
        prompt += asking_again(fault, outcome.message)


def _why_unanswered(run: RunContext, outcome: Outcome) -> str:
    detail = f" ({one_line(scrub(outcome.detail), 600)})" if outcome.detail else ""
    why = f"The {run.agent.name} agent gave no plan: {outcome.ending}{detail}."
    if not run.agent.guarded and outcome.ending in ("unavailable", "crashed"):
        why += " It runs in a copy of the project, so name any file that git ignores, or that lies"
        why += " outside, by its absolute path."
    return why


def _no_plan(project: Project, why: str, answers: list[str]) -> Refused:
    fix = "No task was added."
    if kept := _keep(project, answers):
        fix += f" What it said is in {kept}."
    return Refused(why, f"{fix} Put that right or reword the request, and plan again.")


def _keep(project: Project, answers: list[str]) -> Path | None:
    text = printable(scrub("\n\n".join(filter(None, answers))))
    if text and project.store.write_bytes(layout.PLAN_ANSWER, f"{text}\n".encode()):
        return project.store.path(layout.PLAN_ANSWER)
    return None
