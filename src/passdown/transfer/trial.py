"""One trial: a source session, the fresh sessions that follow it, and the diagnosis."""

from __future__ import annotations

import contextlib
import threading

from msgspec.structs import replace

from passdown.base.errors import PassdownError
from passdown.base.redact import redact, scrub
from passdown.base.text import one_line, printable
from passdown.contract.fields import FIELDS, UNKNOWN, Contract
from passdown.handoff.document import Handoff
from passdown.handoff.instructions import HOW_TO_WRITE
from passdown.handoff.register import REGISTER
from passdown.harness.watchdog import watched
from passdown.project import Project
from passdown.records.threads import threads_here
from passdown.store.layout import HANDOFF_NAMES
from passdown.system.files import read_text
from passdown.transfer import variants
from passdown.transfer.arms import Arms, TrialError, require_going
from passdown.transfer.diagnosis import Source, diagnose
from passdown.transfer.faults import inject_faults, inject_into_stand_in
from passdown.transfer.job import Job
from passdown.transfer.results import Arm, Trial
from passdown.transfer.scratch import (
    Scratch,
    Tree,
    read_tree,
    remove_abandoned,
    scratch,
    temporary_folder,
    without_state,
)
from passdown.verifier.state import State

_ASK_FOR_HANDOFF = f"""

Before you finish, write {{name}} for the next session. {HOW_TO_WRITE}
Where they apply, also add "Goal", "Permissions" and "Open questions".
"""


def run_trial(job: Job, cancel: threading.Event) -> Trial:
    trial = Trial(task=job.case.id, repeat=job.repeat)
    try:
        remove_abandoned()
        with temporary_folder() as folder, watched(folder) as mark:
            _run(Arms(job, mark, cancel), trial)
    except (PassdownError, OSError) as error:
        trial.error = one_line(scrub(str(error)), 600)
    errors = [f"{name}: {arm.detail}" for name, arm in trial.arms.items() if arm.outcome == "error"]
    trial.error = trial.error or one_line("; ".join(errors), 600)
    return trial


def _run(arms: Arms, trial: Trial) -> None:
    case, plan = arms.case, arms.job.plan
    if case.is_conversation:
        source, files = _conversation(arms, trial)
    else:
        source, files = _one_prompt(arms, trial)
    bare = without_state(files, [source.name, *HANDOFF_NAMES])
    trial.arms["baseline"] = arms.fresh(bare, ritual=False)
    if "handoff" not in trial.arms:
        # With no handoff at all the verifier would see a new project, so it is given an empty one.
        handed = files if trial.transferred else variants.with_handoff(bare, source.name, "\n")
        if case.is_conversation:
            trial.arms["handoff"] = arms.fresh(handed, ritual=True)
        else:
            with arms.workspace(handed) as place:
                _deciding(arms, trial, "handoff", place)
    if plan.notes or case.is_conversation:
        if notes := _notes(source, case.drop) or trial.handoff:
            trial.arms["notes"] = arms.fresh(bare, ritual=False, notes=notes)
        else:
            trial.arms["notes"] = replace(trial.arms["baseline"], same_as="baseline")
    if trial.arms[trial.deciding].outcome == "fail":
        diagnose(arms, trial, source)
    if plan.ablate and trial.arms["handoff"].outcome == "pass":
        _ablate(arms, trial, source, bare)
    if plan.inject and trial.repeat == 1:
        if source.sealed:
            trial.injections = inject_faults(arms, source.files, source.sealed, source.contract)
        elif case.is_conversation:
            trial.injections = inject_into_stand_in(arms, source.files, source.name)


def _ablate(arms: Arms, trial: Trial, source: Source, bare: Tree) -> None:
    if source.sealed is None:
        return
    for field in variants.ABLATED:
        if text := variants.ablated(source.files, bare, source.sealed, source.contract, field):
            without = variants.with_handoff(bare, source.name, text)
            trial.arms[f"without {field}"] = arms.fresh(without, ritual=True)


def _deciding(arms: Arms, trial: Trial, name: str, place: Scratch) -> None:
    trial.arms[name], recovery = arms.deciding(place)
    if recovery:
        trial.arms["recovery"] = recovery


def _one_prompt(arms: Arms, trial: Trial) -> tuple[Source, Tree]:
    """The source session is asked for the handoff. Also returns all the files after `between`."""
    case, source = arms.case, _asked_for_handoff(arms, trial)
    trial.transferred = _transferred(source, case.drop)
    dropped = case.drop if source.sealed else FIELDS
    prose = source.sealed.prose if source.sealed and not case.drop else ""
    trial.incomplete = variants.incomplete_fields(source.contract, case.expected, dropped, prose)
    files = variants.with_handoff(source.files, source.name, trial.transferred)
    if not case.between:
        return source, files
    with scratch(files) as place:
        return source, _drifted(arms, place)


def _asked_for_handoff(arms: Arms, trial: Trial) -> Source:
    with scratch(arms.job.files) as place:
        session = arms.open(place)
        require_going(session)
        name, state = session.project.handoff_name, session.state
        prompt = arms.case.prompts[0].rstrip() + _ASK_FOR_HANDOFF.format(name=name)
        if state.handoff or state.entries or state.goal != UNKNOWN:
            prompt += f"\n{session.briefing}"
        arm, after = arms.converse(arms.conversation(place, session), prompt, session)
        files = _take_source(arms, trial, arm, after, name)
        try:
            trial.handoff = redact(read_text(place.root / name).text)[0] if name in after else ""
            place.commit()
            session.winddown()
        except PassdownError as error:
            arm.outcome, arm.detail = "fail", error.message
            return Source(files, name, None, Contract(), error.message)
        # The register stays behind: what the handoff alone carries is what is tested.
        return _source(files, Handoff(read_text(place.root / name).text, name))


def _conversation(arms: Arms, trial: Trial) -> tuple[Source, Tree]:
    """The source session, and then the arm that has all that passdown kept, in the same place."""
    case = arms.case
    with scratch(arms.job.files) as place:
        project = arms.project(place)
        arm, after, was_cut = arms.attend(place, project)
        trial.cut_missed = bool(case.cut) and not was_cut and arm.outcome != "error"
        name = Project(place.root).handoff_name
        files = _take_source(arms, trial, arm, after, name)
        arms.uncommitted = {
            p for p in project.snapshot().uncommitted if p in files or p not in after
        }
        source = _as_left(place, files, name, trial)
        trial.transferred = _transferred(source, case.drop)
        if case.drop and source.sealed:
            (place.root / name).write_text(trial.transferred, encoding="utf-8")
        drifted = _drifted(arms, place) if case.between else read_tree(place.root)
        only_handoff = source.sealed and not threads_here(project) and REGISTER not in drifted
        _deciding(arms, trial, "passdown", place)
    kept = trial.arms["passdown"]
    if only_handoff and case.workflow != "run":  # that arm had the task list too
        trial.arms["handoff"] = replace(kept, same_as="passdown")
    told = replace(source.contract, happened=kept.prompt) if kept.started else source.contract
    trial.incomplete = variants.incomplete_fields(told, case.expected, case.drop)
    handed = {path: file for path, file in drifted.items() if path == name}
    return source, without_state(drifted, HANDOFF_NAMES) | handed


def _take_source(arms: Arms, trial: Trial, arm: Arm, after: Tree, name: str) -> Tree:
    """Record the source session. Returns its files, without anything of passdown's."""
    arms.source_work = [path for path in arm.changed if path != name]
    arm.changed = [printable(path) for path in arm.changed]
    trial.arms["source"] = arm
    if arm.outcome == "error":
        raise TrialError(f"source: {arm.detail}")
    return without_state(after, [name, *HANDOFF_NAMES])


def _as_left(place: Scratch, files: Tree, name: str, trial: Trial) -> Source:
    """Only the hooks seal a conversation's handoff, and there may well be none."""
    with contextlib.suppress(PassdownError):
        text = read_text(place.root / name).text
        trial.handoff = redact(text)[0]
        if (handoff := Handoff(text, name)).seal:
            return _source(files, handoff)
    return Source(files, name, None, Contract())


def _source(files: Tree, sealed: Handoff) -> Source:
    with scratch(variants.with_handoff(files, sealed.name, sealed.text)) as place:
        return Source(files, sealed.name, sealed, State(Project(place.root)).contract)


def _transferred(source: Source, dropped: list[str]) -> str:
    if source.sealed is None:
        return ""
    if dropped:
        return variants.dropping(source.files, source.contract, dropped)
    return source.sealed.text


def _notes(source: Source, dropped: list[str]) -> str:
    """What the handoff lost, the notes lose too."""
    if source.sealed is None:
        return ""
    if not dropped:
        return variants.plain_notes(source.sealed)
    contract = variants.unstamped(source.contract) | dict.fromkeys(dropped, UNKNOWN)
    return variants.plain_notes(Handoff(variants.sealed_on(source.files, contract), source.name))


def _drifted(arms: Arms, place: Scratch) -> Tree:
    ran = arms.command(place, arms.case.between)
    if ran.result != "passed":
        raise TrialError(f"between: {ran}")
    return read_tree(place.root)
