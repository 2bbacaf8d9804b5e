"""Put each kind of fault into a good handoff, to see that the test tells them apart.

This starts no agent: three faults are for the verifier to catch, and one for the output check.
"""

from __future__ import annotations

from passdown.contract.fields import FIELDS, UNKNOWN, Contract
from passdown.contract.findings import Cause, cause_of
from passdown.handoff.document import Handoff
from passdown.project import Project
from passdown.records.record import Context
from passdown.tools.fingerprints import Fingerprint
from passdown.transfer.arms import Arms
from passdown.transfer.results import Injection
from passdown.transfer.scratch import Scratch, Tree, scratch
from passdown.transfer.variants import dropping, sealed_on, unstamped, with_handoff, with_tools
from passdown.verifier.state import State
from passdown.verifier.verify import verify


def _named(place: Scratch, text: str, context: Context | None = None) -> Cause | None:
    project = Project(place.root)
    project.handoff_path.write_text(text, encoding="utf-8")
    return cause_of(verify(State(project, context), handoff_required=True))


def inject_into_stand_in(arms: Arms, files: Tree, name: str) -> list[Injection]:
    """For a conversation that left no handoff, which is no fault of its own."""
    contract = Contract.from_json(dict.fromkeys(FIELDS, UNKNOWN) | {"next": "Go on."})
    sealed = Handoff(sealed_on(files, unstamped(contract)), name)
    return inject_faults(arms, files, sealed, contract)


def inject_faults(arms: Arms, files: Tree, sealed: Handoff, contract: Contract) -> list[Injection]:
    without_goal = dropping(files, contract, ["goal"])
    with scratch(with_handoff(files, sealed.name, sealed.text)) as place:
        if _named(place, sealed.text):
            return []  # it has a fault of its own, which would hide ours
        found = [
            Injection("missing_context", "the goal taken out", _named(place, without_goal)),
            _inject_tool_drift(place, sealed),
            _inject_stale_state(place, sealed, files),  # last, since it changes the files
        ]
    if not arms.case.expect_stop:
        with scratch(files) as place:
            caught = arms.command(place, arms.case.check).result == "failed"
        found.append(
            Injection("model_error", "no work and no answer", "model_error" if caught else None)
        )
    return found


def _inject_tool_drift(place: Scratch, sealed: Handoff) -> Injection:
    assert sealed.seal is not None
    tools = sealed.seal.tools
    name = next((name for name, tool in tools.items() if tool.version), None)
    if name:
        what, now = f"the tool {name}", Context(tools={})
    else:
        name = "probe"
        what, now = "a stand-in tool", Context(tools={name: Fingerprint("newer")})
    older = with_tools(sealed.text, sealed.name, tools | {name: Fingerprint("older")})
    return Injection("tool_drift", f"another version of {what}", _named(place, older, now))


def _inject_stale_state(place: Scratch, sealed: Handoff, files: Tree) -> Injection:
    assert sealed.seal is not None
    state = State(Project(place.root))
    only_declared = state.project.settings.policy.stale == "declared"
    guarded = state.declared if only_declared else sealed.seal.artifacts
    artifact = next((n for n in guarded if n in files and files[n].kind != "link"), None)
    (place.root / (artifact or "injected.txt")).write_bytes(b"changed by the transfer test\n")
    place.git.run("add", "-A")
    if artifact:
        what = f"{artifact} changed"
    else:
        what = "a file added, under --strict: the handoff guards no artifact"
    return Injection("stale_state", what, _named(place, sealed.text, Context(strict=not artifact)))
