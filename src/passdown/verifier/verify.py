"""The one verifier: compare a handoff with the project, changing nothing."""

from __future__ import annotations

import shlex
from collections.abc import Iterator

from msgspec.structs import replace

from passdown.base.text import listing, plural, printable
from passdown.contract.findings import ACCEPT, Finding, moved, ranked, stop
from passdown.handoff.foreign.discover import usual_handoff
from passdown.project import Project
from passdown.store.layout import HANDOFF_NAMES
from passdown.store.sparse import how_to_check_out, left_out
from passdown.tools.fingerprints import compare_tools
from passdown.verifier.drift import Change, is_among
from passdown.verifier.pins import check_state_pin, check_tool_pin
from passdown.verifier.seen_commands import REVISION
from passdown.verifier.state import State

FILES_NAMED = 200
PIN_CODES = {"tool_pin": "toolConfig", "state_pin": "projectState"}
_SECTION_NAMES = {"unresolved": "open questions", "next": "next step"}


def verify(state: State, *, handoff_required: bool = False) -> list[Finding]:
    """Every finding, stops first."""
    project = state.project
    if names := left_out(project.root, project.handoff_name):
        facts = (listing(names, 3), "passdown's own files", "a sparse checkout without them")
        fix = how_to_check_out(project.root, names)
        return [stop("missing_context", "not_checked_out", *facts, fix)]
    unseen = [command.finding for command in state.withheld]
    if not state.history.ever_written and not handoff_required:
        return unseen
    findings = [*unseen, *_context(state), *_tools(state), *_authority(state), *_project(state)]
    findings += _open_operation(state.project)
    findings += _behind(state)
    memory = state.history.acceptance
    judged = []
    for finding in findings:
        # A check stands for other clones too, and they have no handoff until it is repaired.
        binding = handoff_required and finding.cause == "missing_context"
        covered = finding.cause and acceptance_key(finding) in memory.accepted
        judged.append(_accepted(finding) if covered and not binding else finding)
    return ranked(judged)


def acceptance_key(finding: Finding) -> str:
    """An accepted pin is spent, whatever the work then makes of the project."""
    if finding.code in PIN_CODES:
        return f"{finding.code}|{finding.expected}"
    return finding.key


def _behind(state: State) -> Iterator[Finding]:
    since = state.since
    if not since:
        return
    counts = []
    if since.commits:
        counts.append(("over " if since.capped else "") + plural(len(since.commits), "commit"))
    if since.changes:
        counts.append(plural(len(since.changes), "changed file"))
    found = f"{' and '.join(counts) or 'changes'} since it was written"
    fix = "The briefing lists them. Writing the handoff again brings it up to date."
    name = state.project.handoff_name
    yield Finding("handoff_behind", name, "the project as it describes it", found, fix)


def _accepted(finding: Finding) -> Finding:
    fix = "A person accepted this in this checkout. The next wind-down seals that."
    return replace(finding, level="changed", cause=None, fix=fix)


def _context(state: State) -> Iterator[Finding]:
    current, name = state.history.current, state.project.handoff_name
    if state.broken or current is None:
        yield from filter(None, [state.broken])
        return
    for field in state.missing_fields:
        expected = 'a value or "unknown"' if current.is_json else "the section that was sealed"
        what = _SECTION_NAMES.get(field, field)
        fix = f'Put the {what} back ("unknown" will do), or a person runs `passdown accept`.'
        yield stop("missing_context", "field_missing", field, expected, f"nothing in {name}", fix)
    yield from _which_file(state)
    if current.seal:
        return
    if current.seals and state.seal is None:
        yield stop(
            "missing_context", "seal_damaged", name, "an intact seal", "a seal that was edited"
        )
    elif state.seal:
        found = "a seal that was edited" if current.seals else "a rewrite with no seal"
        fix = "It is judged by the previous seal until `passdown winddown` runs."
        yield Finding("not_sealed", name, "a seal", found, fix)
    else:
        commit = state.unsealed_commit
        found = (
            f"none; measured against its last commit, {commit[:12]}" if commit else _undated(state)
        )
        yield Finding("never_sealed", name, "a seal", found, "Run `passdown winddown` to seal it.")


def _which_file(state: State) -> list[Finding]:
    """Say which file was read where that is not obvious, until a seal settles it."""
    project, name = state.project, state.project.handoff_name
    if not project.handoff_was_found:
        return []
    # Whoever wrote a SESSION.md beside another sealed file expects it to be read.
    if state.seal and usual_handoff(project.root) in (None, name):
        return []
    others = [other for other in project.found_handoffs if other != name]
    if name in HANDOFF_NAMES and not others:
        return []
    found = f"{name}, which was read" + (f"; not read: {listing(others, 5)}" if others else "")
    fix = "For another, pass --handoff FILE or set `handoff` in passdown.toml."
    return [Finding("handoff_found", "handoff", "one handoff", found, fix)]


def _open_operation(project: Project) -> list[Finding]:
    operation = project.git.open_operation() if project.git else None
    if operation is None:
        return []
    expected = "no operation open"
    return [Finding("git_unfinished", "git", expected, str(operation), operation.fix, "changed")]


def _undated(state: State) -> str:
    git = state.project.git
    why = (
        "this clone is shallow" if git and git.is_shallow() else "it is not committed as it stands"
    )
    return f"none, and {why}, so nothing shows what has changed since it was written"


def _tools(state: State) -> Iterator[Finding]:
    if state.seal:
        yield from compare_tools(state.seal.tools, state.tools)
        if state.seal.supplied and not (state.context.tools or state.context.revision):
            found, fix = (
                "nothing here that can read it",
                "The application checks it when it stands up.",
            )
            yield Finding(
                "supplied_unchecked", listing(state.seal.supplied), "as sealed", found, fix
            )
        before, after = state.seal.agent, state.context.agent
        # A name without a version says nothing against the same name with one.
        if any(old != new for old, new in zip(before.split(), after.split(), strict=False)):
            yield moved("agent_changed", "agent", before, after)
    unknown = state.withheld and state.project.settings.tools.keys() - state.tools.keys()
    if state.stated.tool_config is not None and not unknown:
        yield from check_tool_pin(state.stated, state.tools)


def _authority(state: State) -> Iterator[Finding]:
    if state.seal is None:
        return
    granted, now = state.seal.granted.authority, state.project.settings.authority
    if gains := now.gains_over(granted):
        found = f"{now.describe()} (adds {listing(gains)})"
        yield stop("tool_drift", "permissions_widened", "permissions", granted.describe(), found)
    elif state.ceiling.gains_over(state.authority):
        yield Finding(
            "authority_narrowed",
            "permissions",
            state.ceiling.describe(),
            f"{state.authority.describe()}, as an earlier handoff left it",
            "Only a person widens it, with `passdown accept`.",
        )


def _project(state: State) -> Iterator[Finding]:
    seal, external = state.seal, state.external
    policy = "any" if state.context.strict else state.project.settings.policy.stale
    if seal and seal.external and (external.version or external.error) not in ("", seal.external):
        facts = ("revision_changed", "revision", seal.external, external.version or external.error)
        yield moved(*facts) if policy == "never" else stop("stale_state", *facts)
    unknown = state.withholds(REVISION) and not external.version
    if state.stated.project_state is not None and not unknown:
        sealed_pin = seal.pinned if seal else ""
        yield from check_state_pin(
            state.project, state.stated, state.snapshot, external.version, sealed_pin
        )
    drift = state.drift
    if not (drift.changes or drift.doubt or drift.absent):
        return
    work = state.unfinished
    local = state.snapshot.uncommitted if state.project.git else {c.path for c in drift.changes}
    excused = set(work.journalled)
    if work.unclosed and policy != "any":
        # It may have written more than the journal shows. For what the author declared, that is
        # too weak an excuse, unless it was running commands.
        guarded = () if work.unaccounted else state.declared
        excused.update(path for path in local if not is_among(path, guarded))
    pulled = _pulled(state)
    excused |= pulled if policy != "any" else set()
    findings = ranked(
        _judge(state, change, "never" if change.path in excused else policy)
        for change in drift.changes
        if change.path not in work.checkpointed or change.path in pulled
    )
    yield from findings[:FILES_NAMED]
    if rest := findings[FILES_NAMED:]:
        found = f"changes, at {state.snapshot.revision}"
        yield replace(
            rest[0],
            code="more_files",
            subject=plural(len(rest), "more file"),
            expected="no change",
            found=found,
            content="",
        )
    if drift.doubt and seal:
        facts = (
            "project_moved",
            "project",
            seal.revision,
            f"{state.snapshot.revision}; {drift.doubt}",
        )
        yield stop("stale_state", *facts) if policy == "any" else moved(*facts)
    if drift.absent:
        expected = f"{plural(drift.absent, 'untracked file')} from the last session"
        fix = "The handoff does not depend on them; commit them where they are, if they matter."
        yield Finding("untracked_absent", "project", expected, "none of them here", fix)


def _pulled(state: State) -> set[str]:
    """A session's `git pull` is in its checkpoint, but the commits are still someone else's."""
    git, seal = state.project.git, state.seal
    committed = state.unfinished.checkpointed - state.snapshot.uncommitted
    committed = committed.difference(state.context.own)
    return committed & git.changed_by_others(seal.base) if committed and git and seal else set()


def stops_work(state: State, change: Change, policy: str) -> bool:
    if change.stray or policy == "never":
        return False
    if policy == "declared":
        return change.artifact and is_among(change.path, state.declared)
    return policy == "any" or change.artifact


def _judge(state: State, change: Change, policy: str) -> Finding:
    kind = "artifact" if change.artifact else "file"
    name = printable(change.path)
    finding = moved(
        f"{kind}_{change.how.replace('deleted', 'missing')}",
        name,
        "no change since the handoff",
        (state.since_seal if state.seal else state.since).account_of(change),
    )
    finding = replace(finding, content=f"content {change.after[:8]}" if change.after else "no file")
    if not stops_work(state, change, policy):
        return finding
    fix = ACCEPT
    if state.project.git and (state.snapshot.carries(change.path) or not change.after):
        shows = "diff HEAD" if change.path in state.snapshot.uncommitted else "log -p -1"
        command = f"git {shows} -- {shlex.quote(name)}"
        fix = f"See `{command}`. If it is fine, a person runs `passdown accept`."
    return replace(finding, level="stop", cause="stale_state", fix=fix)
