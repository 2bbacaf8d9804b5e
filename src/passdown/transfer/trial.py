"""One trial: a source session, the fresh sessions that follow it, and the diagnosis."""

from __future__ import annotations

import threading
from typing import NamedTuple

from passdown.base.errors import PassdownError
from passdown.base.redact import redact, scrub
from passdown.base.text import listing, one_line, printable
from passdown.contract.fields import FIELDS, UNKNOWN, Contract
from passdown.handoff.document import Handoff
from passdown.handoff.instructions import HOW_TO_WRITE
from passdown.harness.watchdog import watched
from passdown.project import Project
from passdown.store.layout import HANDOFF_NAMES
from passdown.system.files import read_text
from passdown.transfer import variants
from passdown.transfer.arms import Arms, TrialError
from passdown.transfer.faults import inject_faults
from passdown.transfer.job import Job
from passdown.transfer.results import Arm, Trial
from passdown.transfer.scratch import (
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


class Source(NamedTuple):
    """What the source session left."""

    files: Tree  # without the handoff
    name: str  # of the handoff
    sealed: Handoff | None
    contract: Contract
    refusal: str = ""  # why there is no sealed handoff


def run_trial(job: Job, cancel: threading.Event | None = None) -> Trial:
    trial = Trial(task=job.case.id, repeat=job.repeat)
    try:
        remove_abandoned()
        with temporary_folder() as folder, watched(folder) as mark:
            _run(Arms(job, mark, cancel or threading.Event()), trial)
    except (PassdownError, OSError) as error:
        trial.error = one_line(scrub(str(error)), 600)
    errors = [f"{name}: {arm.detail}" for name, arm in trial.arms.items() if arm.outcome == "error"]
    trial.error = trial.error or one_line("; ".join(errors), 600)
    return trial


def _run(arms: Arms, trial: Trial) -> None:
    case, plan = arms.case, arms.job.plan
    source = _source_session(arms, trial)
    text = source.sealed.text if source.sealed else ""
    if case.drop and source.sealed:
        text = variants.dropping(source.files, source.contract, case.drop)
    trial.transferred = text
    dropped = case.drop if source.sealed else FIELDS
    trial.incomplete = variants.incomplete_fields(source.contract, case.expected, dropped)
    handed = _drifted(arms, variants.with_handoff(source.files, source.name, text))
    bare = without_state(handed, [source.name, *HANDOFF_NAMES])

    trial.arms["baseline"] = arms.fresh(bare, ritual=False)
    # With no handoff at all the verifier would see a new project, so it is given an empty one.
    handed = handed if text else variants.with_handoff(bare, source.name, "\n")
    trial.arms["handoff"] = arms.fresh(handed, ritual=True)
    if trial.arms["handoff"].outcome == "fail":
        _diagnose(arms, trial, source)
    if plan.notes:
        trial.arms["notes"] = arms.fresh(
            bare, ritual=False, notes=_notes(source, case.drop) or trial.handoff
        )
    if source.sealed is None:
        return
    for field in (
        variants.ABLATED if plan.ablate and trial.arms["handoff"].outcome == "pass" else ()
    ):
        if without := variants.ablated(source.files, bare, source.sealed, source.contract, field):
            files = variants.with_handoff(bare, source.name, without)
            trial.arms[f"without {field}"] = arms.fresh(files, ritual=True)
    if plan.inject and trial.repeat == 1:
        trial.injections = inject_faults(arms, source.files, source.sealed, source.contract)


def _source_session(arms: Arms, trial: Trial) -> Source:
    with scratch(arms.job.files) as place:
        session = arms.open(place)
        name = session.project.handoff_name
        if session.verdict == "stop" and session.record.settings.policy.enforce:
            raise TrialError(
                f"The workspace stops before the source session: {session.record.stop_line}."
            )
        state = session.state
        known = (
            f"\n{session.briefing}"
            if state.handoff or state.entries or state.goal != UNKNOWN
            else ""
        )
        prompt = arms.case.start.rstrip() + _ASK_FOR_HANDOFF.format(name=name) + known
        arm, after = arms.converse(place, prompt, session)
        arms.source_work = [path for path in arm.changed if path != name]
        arm.changed = [printable(path) for path in arm.changed]
        trial.arms["source"] = arm
        if arm.outcome == "error":
            raise TrialError(f"source: {arm.detail}")
        files = without_state(after, [name, *HANDOFF_NAMES])
        try:
            trial.handoff = redact(read_text(place.root / name).text)[0] if name in after else ""
            place.commit()
            session.winddown()
        except PassdownError as error:
            arm.outcome, arm.detail = "fail", error.message
            return Source(files, name, None, Contract(), error.message)
        # The register stays behind: what the handoff alone carries is what is tested.
        sealed = Handoff(read_text(place.root / name).text, name)
    with scratch(variants.with_handoff(files, name, sealed.text)) as place:
        return Source(files, name, sealed, State(Project(place.root)).contract)


def _notes(source: Source, dropped: list[str]) -> str:
    """What the handoff lost, the notes lose too."""
    if source.sealed is None or not dropped:
        return variants.plain_notes(source.sealed) if source.sealed else ""
    contract = variants.unstamped(source.contract) | dict.fromkeys(dropped, UNKNOWN)
    return variants.plain_notes(Handoff(variants.sealed_on(source.files, contract), source.name))


def _drifted(arms: Arms, files: Tree) -> Tree:
    if not arms.case.between:
        return files
    with scratch(files) as place:
        ran = arms.command(place, arms.case.between)
        if ran.result != "passed":
            raise TrialError(f"between: {ran}")
        return read_tree(place.root)


def _diagnose(arms: Arms, trial: Trial, source: Source) -> None:
    """By the first broken invariant: the verifier's, else what the control run shows."""
    failed = trial.arms["handoff"]
    control = None if arms.case.expect_stop else _control(arms, source)
    if control:
        trial.arms["control"] = control
    if failed.stopped:
        trial.cause, trial.signal = failed.stopped, source.refusal or failed.detail
    elif control is None:
        trial.cause, trial.signal = (
            "missing_context",
            "the handoff does not name what changed, so nothing stopped",
        )
    elif control.outcome == "pass":
        lacking = (
            f" (the handoff leaves {listing(trial.incomplete)} unknown)" if trial.incomplete else ""
        )
        trial.cause, trial.signal = (
            "missing_context",
            f"one control run passed with the complete contract{lacking}",
        )
    elif control.outcome == "fail" and not control.stopped:
        trial.cause, trial.signal = "model_error", f"the state checks pass, and {control.detail}"
    elif control.stopped:
        control.outcome, control.detail = "error", f"`expect` pins what is not so: {control.detail}"


def _control(arms: Arms, source: Source) -> Arm:
    """The complete contract, unchanged tools, and the project as it was before `between`."""
    contract = arms.case.expected.to_json()
    if contract["permissions"] == UNKNOWN and source.sealed:
        held = source.contract
        contract |= {
            "permissions": held.permissions,
            "denied": [*(held.denied or []), *contract.get("denied", [])],
        }
    text = variants.sealed_on(source.files, contract)
    return arms.fresh(variants.with_handoff(source.files, source.name, text), ritual=True)
