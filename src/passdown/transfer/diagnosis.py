"""Why a transfer failed: by the verifier's finding, else by what a control run shows."""

from __future__ import annotations

import re
from typing import NamedTuple

from passdown.base.text import listing
from passdown.contract.fields import UNKNOWN, Contract
from passdown.handoff.document import Handoff
from passdown.transfer import variants
from passdown.transfer.arms import Arms
from passdown.transfer.results import Arm, Trial
from passdown.transfer.scratch import Tree


class Source(NamedTuple):
    """What the source session left."""

    files: Tree  # without the handoff
    name: str  # of the handoff
    sealed: Handoff | None
    contract: Contract
    refusal: str = ""  # why there is no sealed handoff


def diagnose(arms: Arms, trial: Trial, source: Source) -> None:
    failed, case = trial.arms[trial.deciding], arms.case
    control = None if case.expect_stop else _control(arms, source)
    if control:
        trial.arms["control"] = control
    if control and control.outcome == "fail" and not case.expect and not trial.any_passed:
        trial.unfair = True
        trial.signal = f"it fails even with the whole request: {control.detail}"
    elif failed.stopped:
        trial.cause, trial.signal = failed.stopped, source.refusal or failed.detail
    elif control is None:
        trial.cause = "missing_context"
        trial.signal = "the handoff does not name what changed, so nothing stopped"
    elif control.outcome == "pass":
        _explain_by_what_was_lacking(arms, trial, failed)
    elif control.outcome == "fail" and not control.stopped:
        trial.cause, trial.signal = "model_error", f"the state checks pass, and {control.detail}"
    elif control.stopped:
        control.outcome, control.detail = "error", f"`expect` pins what is not so: {control.detail}"


def _explain_by_what_was_lacking(arms: Arms, trial: Trial, failed: Arm) -> None:
    if arms.case.expect:
        given = "the complete contract"
        lacking = listing(trial.incomplete)
    else:
        given = "the whole request"
        lacking = "" if _holds(failed.prompt, arms.requests) else "some of its words"
    if lacking:
        trial.cause = "missing_context"
        trial.signal = f"one control run passed with {given}, and the transfer lacks {lacking}"
    else:
        trial.cause = "model_error"
        trial.signal = f"the session lacked nothing, and one control run passed with {given}"


def _holds(told: str, requests: list[str]) -> bool:
    """Word for word, whatever the layout. Nothing less shows that a request came through whole."""

    def words(text: str) -> str:
        return " ".join(re.findall(r"\w+", text))

    return all(words(request) in words(told) for request in requests)


def _control(arms: Arms, source: Source) -> Arm:
    """All that there is to know, unchanged tools, and the project as it was before `between`."""
    if not arms.case.expect:
        return arms.fresh(source.files, ritual=False, notes=arms.all_to_know)
    contract = arms.case.expected.to_json()
    if contract["permissions"] == UNKNOWN and source.sealed:
        held = source.contract
        contract |= {
            "permissions": held.permissions,
            "denied": [*(held.denied or []), *contract.get("denied", [])],
        }
    text = variants.sealed_on(source.files, contract)
    return arms.fresh(variants.with_handoff(source.files, source.name, text), ritual=True)
