"""Run a recorded session again, in a scratch worktree, and judge it as the harness would."""

from __future__ import annotations

import re
import threading
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from passdown.agents.acp import ACP
from passdown.agents.choose import choose_agent
from passdown.agents.protocol import Agent, Usage
from passdown.base.errors import PassdownError
from passdown.base.redact import scrub
from passdown.base.text import now
from passdown.handoff.seal import Grant
from passdown.harness.attempt import context_for, run_session
from passdown.harness.attempt_log import PILOT, SessionLog, save_log
from passdown.harness.jobs.setup import prepare_worktree
from passdown.harness.run import RunContext, RunOptions, Update
from passdown.harness.tree.claims import Claim
from passdown.harness.tree.workspace import Workspace, steady_git
from passdown.harness.tree.worktrees import add_tree, remove_tree, scratch_folder
from passdown.harness.watchdog import watched
from passdown.project import Project
from passdown.records.record import RUN
from passdown.sealing.commit import require_git
from passdown.sessions.session import stand_up
from passdown.store import layout
from passdown.store.layout import DATA_DIR, SETTINGS
from passdown.store.store import LogEvent
from passdown.system.git import Git
from passdown.tasks.files import TaskBook
from passdown.tasks.task import Task


def originals(events: list[LogEvent]) -> dict[str, str]:
    """For each replay's id, the id of the session that it repeated."""
    return {e.detail["id"]: e.detail["of"] for e in events if e.event == "replay"}


def agent_for(
    original: SessionLog, name: str = "", command: str = "", model: str = "", acp: str = ""
) -> Agent:
    """The one asked for, or else the session's own."""
    if not (name or command or acp):
        flag = "--agent-acp" if original.agent == ACP else "--agent-command"
        if "[redacted]" in original.command:
            raise PassdownError(
                f"The command of session {original.id} held a secret, which was not recorded.",
                f"Give it again with {flag}.",
            )
        if original.agent == ACP:
            acp = original.command
        elif original.command:
            command = original.command
        else:
            name = original.agent
    if original.outcome and (name == original.agent or (acp and acp == original.command)):
        model = model or original.outcome.model
    return choose_agent(name, command, model, acp)


def replay_session(
    project: Project,
    original: SessionLog,
    agent: Agent,
    *,
    keep: bool = False,
    report: Callable[[Update], None] = lambda update: None,
    cancel: threading.Event | None = None,
) -> tuple[SessionLog, str]:
    """Returns the new session's record, and its worktree if that is kept."""
    if original.attempt == PILOT:
        raise PassdownError(
            f"Session {original.id} was a pilot's, so it has no work to judge a replay by.",
            f"`passdown log {original.id}` shows its prompt and its notes.",
        )
    if require_git(project).commit_id(original.commit) is None:
        raise PassdownError(
            f"Session {original.id} started from commit {original.commit[:12]}, which git has since"
            " pruned, so it cannot be replayed.",
            f"`passdown log {original.id}` still shows its prompt and its result.",
        )
    task = TaskBook(project.root).find(original.task)
    if task is None:
        raise PassdownError(
            f"Task {original.task} is gone, so there is no check to judge a replay by.",
            f"Add it again: `passdown task add TITLE --id {original.task} --check CMD`.",
        )
    limits = project.settings.run
    folder = scratch_folder()
    kept = ""
    options = RunOptions(
        timeout=limits.timeout, check_timeout=limits.check_timeout, max_cost=limits.max_cost
    )
    git = steady_git(project, "replay")
    try:
        tree = add_tree(project, git, folder, original.commit, task.id)
        # The tree's own store takes the claim and the records, so a run beside it sees nothing.
        with watched(tree.store.path(layout.RUN)) as mark:
            run = RunContext(tree, agent, options, report, mark, cancel or threading.Event())
            try:
                workspace = _prepare(run, task, folder, original, project.root)
                log = _session(run, workspace, task, original)
            finally:
                shelf = f"refs/passdown/refused/replay-{mark}*"
                for ref in git.text("for-each-ref", "--format=%(refname)", shelf).split():
                    git.run("update-ref", "-d", ref)
        kept = folder if keep else ""
    finally:
        if not kept:
            remove_tree(git, folder)
    save_log(project.store, log)
    project.store.log("replay", f"{task.id}: {log.id} of {original.id}", id=log.id, of=original.id)
    return log, kept


def _prepare(
    run: RunContext, task: Task, folder: str, original: SessionLog, checkout: Path
) -> Workspace:
    """Make the tree as the session found it."""
    tree = run.project
    git = steady_git(tree, run.mark)
    # Today's task file, register and handoff would give away what later sessions learnt.
    git.run("reset", "-q", "--hard")
    git.run("clean", "-fdxq", "-e", SETTINGS)
    (tree.root / DATA_DIR).mkdir(exist_ok=True)
    prepare_worktree(run, tree.root, task.id, checkout)
    claim = Claim(
        task=f"replay-{run.mark}", tree=folder, mark=run.mark, branch="", base=original.commit
    )
    workspace = Workspace(tree, claim, tree.store)
    workspace.disown_setup()
    # Earlier attempts' work was uncommitted then, where `git diff` showed it to the agent.
    if (base := _base_of(original, git)) != original.commit:
        claim.base = base
        git.run("reset", "-q", claim.base)
        workspace.look()
    return workspace


def _base_of(original: SessionLog, git: Git) -> str:
    if original.base:
        return original.base
    # In a session of 0.1.0, only the commit's subject tells that it holds unfinished work.
    subject = git.text("log", "-1", "--format=%s", original.commit)
    if re.fullmatch(r"As session \w+ found it", subject):
        return git.text("rev-parse", f"{original.commit}^")
    return original.commit


def _session(run: RunContext, workspace: Workspace, task: Task, original: SessionLog) -> SessionLog:
    tree = workspace.project
    session = stand_up(tree, RUN, "", context_for(run.options, task, workspace.work), findings=[])
    # What the settings have forbidden since then stays forbidden.
    authority = Grant.of(original.authority.authority & tree.settings.authority)
    with session.updating() as record:
        record.authority = authority
    log = replace(
        original,
        id=session.record.id,
        time=now(),
        agent=run.agent.name,
        command=scrub(getattr(run.agent, "command", "")),
        authority=authority,
        reading=Usage(),
        worded_refusals=[],
    )
    run.report(Update("began", f"{task.title} (replay of {original.id})", task.id, log.attempt))
    run_session(run, workspace, task, session, log, replaying=True)
    run.report(Update("ended", log.why, task.id, log.attempt, run.usage, log.result))
    return log
