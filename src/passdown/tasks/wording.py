"""A task's proof in words, for its commit, the review and the report."""

from __future__ import annotations

from passdown.base.text import one_line, plural
from passdown.tasks.task import Task


def proof_in_words(task: Task) -> str:
    """Blank for a task that is not finished."""
    if not task.finished:
        return ""
    proof = task.proof
    unproved = proof.unproved if proof else ""
    check = f"`{one_line(task.check)}`"
    if task.status == "claimed":
        return f"Claimed: {unproved or 'the agent finished, and no check proves it'}."
    if unproved:
        return f"A person vouched for it, and {check} passes. It was claimed: {unproved}."
    if proof and proof.counted:
        said = f"{check} fails without the code, and passes {plural(proof.passed, 'test')} with it."
    else:
        said = f"{check} failed before and passes now. Its tests, if any, were not counted."
    if proof and proof.kept:
        said += f" No test is lost, of the {proof.kept} that passed before."
    if proof and proof.failing:
        said += f" Failing before, and still: {plural(proof.failing, 'test')}."
    return f"Verified by passdown: {said}"
