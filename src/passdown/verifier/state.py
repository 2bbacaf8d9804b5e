"""The project as it is now: its handoff, files, tools and register, each read at most once."""

from __future__ import annotations

from collections.abc import Collection
from functools import cache, cached_property
from typing import Literal

from msgspec.structs import replace

from passdown.base.errors import PassdownError
from passdown.base.text import timestamp
from passdown.contract.authority import Authority
from passdown.contract.entries import Entry, as_dropped
from passdown.contract.fields import Contract, ProjectState
from passdown.contract.findings import Finding, stop
from passdown.handoff.artifacts import declared_artifacts
from passdown.handoff.document import Handoff
from passdown.handoff.register import Register
from passdown.handoff.seal import Seal, Written
from passdown.project import Project
from passdown.records.checkpoints import Unfinished, unfinished_work
from passdown.records.record import Context
from passdown.settings import Tool
from passdown.store.layout import HANDOFF_NAMES
from passdown.system.commits import commit_time
from passdown.system.revision import Snapshot, digest
from passdown.tasks.plans import goal_in, plan_file_for
from passdown.tools.fingerprints import Fingerprint, fingerprint_tools, printed_by
from passdown.verifier import in_force
from passdown.verifier.authors_words import authors_contract
from passdown.verifier.branch_handoffs import parent_of, sibling_handoffs
from passdown.verifier.drift import (
    Drift,
    artifacts_of,
    drift_since_commit,
    drift_since_seal,
)
from passdown.verifier.handoff_history import HandoffHistory
from passdown.verifier.seen_commands import REVISION, Command, is_unasked, unseen_commands
from passdown.verifier.since import Since, since_prose_of


class State:
    """Each part is read when it is first asked for."""

    def __init__(
        self,
        project: Project,
        context: Context | None = None,
        *,
        purpose: Literal["look", "stand up", "seal"] = "look",
    ) -> None:
        """A look caches nothing of MCP servers, and a seal takes nothing from the cache."""
        self.project = project
        self._purpose = purpose
        self._unasked = is_unasked()
        self.context = context or Context()
        self.read_files = cache(project.snapshot)
        self.history = HandoffHistory(project)
        self.seal = self.history.seal

    @cached_property
    def snapshot(self) -> Snapshot:
        if "revision" in self.supplied and self.project.git is None:
            # The application's revision stands for the files, so only named ones are read.
            return Snapshot(self.project.root, {})
        return self.read_files()

    @cached_property
    def supplied(self) -> list[str]:
        """What only an application can read. Without it, that is taken to be as it was sealed."""
        given = [*self.context.tools, *(["revision"] if self.context.revision else [])]
        return given or (self.seal.supplied if self.seal else [])

    @cached_property
    def register(self) -> Register:
        return Register(self.project.root, handoff=self.project.handoff_name)

    @cached_property
    def withheld(self) -> list[Command]:
        """The settings' commands that are not run. What they print is taken to be as sealed."""
        return unseen_commands(self.project) if self._unasked else []

    def withholds(self, setting: str) -> bool:
        return any(command.setting == setting for command in self.withheld)

    @property
    def _last_seal(self) -> Seal | None:
        return self.seal or (self.previous.seal if self.previous else None)

    def _runnable_tools(self) -> dict[str, Tool]:
        tools = {}
        for name, tool in self.project.settings.tools.items():
            if self.withholds(f"tools.{name}.version"):
                tool = replace(tool, version="")
            if self.withholds(f"tools.{name}.mcp"):
                tool = replace(tool, mcp=[])
            tools[name] = tool
        return tools

    def _with_sealed_parts(self, read: dict[str, Fingerprint]) -> dict[str, Fingerprint]:
        """A tool of which nothing was read or sealed is left out."""
        sealed = self._last_seal.tools if self._last_seal else {}
        tools = {}
        for name, tool in read.items():
            last = sealed.get(name, Fingerprint())
            if self.withholds(f"tools.{name}.version"):
                tool = replace(tool, version=last.version)
            if self.withholds(f"tools.{name}.mcp"):
                tool = replace(tool, schemas=last.schemas)
            if name in sealed or tool != Fingerprint():
                tools[name] = tool
        return tools

    @cached_property
    def tools(self) -> dict[str, Fingerprint]:
        declared = fingerprint_tools(
            self._runnable_tools(),
            self.project.root,
            self.seal.tools if self.seal else {},
            afresh=self.context.strict or self._purpose == "seal",
            remember=self._purpose != "look",
        )
        if self.withheld:
            declared = self._with_sealed_parts(declared)
        sealed = self.seal.tools if self.seal else {}
        return (
            {name: sealed[name] for name in self.supplied if name in sealed}
            | declared
            | self.context.tools
        )

    @cached_property
    def external(self) -> Fingerprint:
        """The revision of a project that is not its files."""
        command = self.project.settings.revision
        if self.context.revision or not command:
            sealed = self.seal.external if self.seal and "revision" in self.supplied else ""
            return Fingerprint(self.context.revision or sealed)
        if self.withholds(REVISION):
            return Fingerprint(self._last_seal.external if self._last_seal else "")
        try:
            return Fingerprint(printed_by(command, self.project.root))
        except PassdownError as error:
            return Fingerprint(error=error.message)

    @cached_property
    def broken(self) -> Finding | None:
        """Why the handoff cannot be read at all."""
        current, name = self.history.current, self.project.handoff_name
        if current is None:
            code, found = "handoff_missing", "no such file"
        elif current.conflicted:
            code, found = "handoff_conflict", "merge conflict markers"
        elif current.empty:
            code, found = "handoff_empty", "an empty file"
        else:
            return None
        restore = f"Restore it (`git restore {name}`)" if self.history.committed else "Write it"
        if code == "handoff_conflict":
            restore = "Resolve the conflict"
        fix = f"{restore}, or a person runs `passdown accept` to let the session repair it."
        if not self.history.ever_written:
            fix = "Write it, then run `passdown winddown`."
        return stop("missing_context", code, name, "a handoff", found, fix)

    @cached_property
    def handoff(self) -> Handoff | None:
        """The text to work from: the last good one when the file is broken."""
        history = self.history
        if self.broken is None:
            return history.current
        earlier = history.previous or history.committed
        return None if earlier is history.current else earlier

    @cached_property
    def stated(self) -> Contract:
        if self.handoff is None:
            return Contract()
        return authors_contract(self.handoff.contract, self.project.root)

    @cached_property
    def authority(self) -> Authority:
        return self.ceiling & self.inherited

    @cached_property
    def inherited(self) -> Authority:
        """What the last seal left. A new branch starts from its parent's, so it is no way round."""
        if granted := self.history.acceptance.granted:
            return granted.authority
        seal = self.previous.seal if self.previous else None
        return seal.authority.authority if seal else Authority()

    @cached_property
    def siblings(self) -> dict[str, Handoff]:
        return sibling_handoffs(self.project)

    @cached_property
    def parent(self) -> str | None:
        """The branch that this one came from, until this one has a seal of its own."""
        return None if self.seal else parent_of(self.project, self.siblings)

    @cached_property
    def ceiling(self) -> Authority:
        """What the settings and the handoff's present words allow, leaving aside earlier ones."""
        return self.project.settings.authority & in_force.handoff_authority(self.stated, self.seal)

    @cached_property
    def reviewed(self) -> bool:
        """Whether the file is a sealed handoff whose edits, if any, are a person's review."""
        own_seal = self.history.previous is self.history.current and self.seal is not None
        if not own_seal or self.missing_fields:
            return False
        work = self.unfinished
        return not (self.handoff and self.handoff.edited and (work.unclosed or work.checkpointed))

    @cached_property
    def unfinished(self) -> Unfinished:
        basis = self.seal.id if self.seal else ""
        work = unfinished_work(self.project, basis, lambda: self.snapshot)
        work.checkpointed.update(self.context.own)
        return work

    @cached_property
    def entries(self) -> list[Entry]:
        earlier = self.history.bypassed if self.reviewed else self.history.earlier
        carried = in_force.dropped_entries(self.siblings.values(), self.stated, self.register)
        carried += map(as_dropped, in_force.dropped_entries(earlier, self.stated, self.register))
        return in_force.entries_in_force(self.project.settings, self.stated, self.register, carried)

    @cached_property
    def previous(self) -> Handoff | None:
        """The last sealed handoff: the parent branch's, until this one has its own."""
        return self.siblings[self.parent] if self.parent else self.history.previous

    @cached_property
    def goal_and_source(self) -> tuple[str, str]:
        seal = self.previous.seal if self.previous else None
        earlier = self.previous.contract if self.previous else None
        goal, source = in_force.find_goal(self.stated, self.project.settings, seal, earlier)
        if source in ("the next step", "nowhere"):
            plan_file = plan_file_for(self.project.root)
            if plan_file and (planned := goal_in(self.project.root, plan_file)):
                return planned, "the plan"
        return goal, source

    @property
    def goal(self) -> str:
        return self.goal_and_source[0]

    @property
    def inherits_goal(self) -> bool:
        return self.goal_and_source[1] == "the previous handoff"

    @property
    def goal_on(self) -> str:
        """The day on which a handoff last stated the goal."""
        previous = self.previous
        if previous is None or previous.seal is None:
            return ""
        stated = previous.contract.goal or "goal" in previous.seal.fields.split()
        return previous.seal.origin.time[:10] if stated else previous.seal.goal_on

    @cached_property
    def is_anothers_log(self) -> bool:
        """Whether the file that was found is another tool's log or plan, never written to."""
        name = self.project.handoff_name
        if self.handoff is None or self.seal or not self.project.handoff_was_found:
            return False
        if name.upper() in map(str.upper, HANDOFF_NAMES):
            return False
        return bool(self.handoff.reading.older) or name.lower().endswith(
            ("progress.txt", "task_plan.md")
        )

    @property
    def name_to_write(self) -> str:
        return HANDOFF_NAMES[0] if self.is_anothers_log else self.project.handoff_name

    @cached_property
    def contract(self) -> Contract:
        """All eight fields, as a fresh session would get them."""
        if self.seal:
            named, tools = list(self.seal.artifacts), self.seal.tools
            revision = in_force.sealed_state(self.seal)
        else:
            named = (
                artifacts_of(self.project, self.handoff, self.snapshot.files)
                if self.handoff
                else []
            )
            tools, revision = {}, ProjectState()
        full = in_force.full_contract(self.stated, self.goal, self.entries, self.authority, named)
        if self.seal:
            return in_force.stamps(full, tools, self.authority, revision)
        return replace(
            full,
            tool_config=full.tool_config or "unknown",
            project_state=full.project_state or "unknown",
        )

    @cached_property
    def missing_fields(self) -> list[str]:
        current = self.history.current
        if current is None or current is not self.handoff:
            return []
        if current.is_json:
            return current.contract.missing()
        stated = current.contract.to_json()
        return [
            name
            for name in (current.seal.fields if current.seal else "").split()
            if name not in stated
        ]

    @cached_property
    def drift(self) -> Drift:
        project, handoff = self.project, self.handoff
        if self.seal:
            return drift_since_seal(project, self.seal, self.snapshot)
        if handoff is None or self.unsealed_commit is None:
            return Drift([])
        return drift_since_commit(project, handoff, self.unsealed_commit, self.snapshot)

    @cached_property
    def unsealed_commit(self) -> str | None:
        """The commit that saved a handoff with no seal, if that dates it."""
        git, committed = self.project.git, self.history.committed
        if git is None or committed is None or self.handoff is None:
            return None
        commits = git.commits_touching(self.project.handoff_name, limit=1)
        if not commits or committed.digest != self.handoff.digest:
            return None
        return None if git.is_shallow() and not git.has_parent(commits[0]) else commits[0]

    @cached_property
    def declared(self) -> Collection[str]:
        """The artifacts that the author declared, as against those that the prose mentions."""
        if self.seal and self.seal.declared is not None:
            return self.seal.declared
        text = self.history.previous or self.handoff
        if text is None:
            return []
        known = {*self.snapshot.files, *(change.path for change in self.drift.changes)}
        return declared_artifacts(text, self.project.root, known)

    @cached_property
    def _dating_commit(self) -> str | None:
        """A text that was committed with no seal dates from that commit."""
        return None if self.handoff is None or self.handoff.seal else self.unsealed_commit

    @cached_property
    def written_at(self) -> str:
        """When the prose was last written, where anything says so."""
        if self._dating_commit and self.project.git:
            return timestamp(commit_time(self.project.git, self._dating_commit))
        return self.seal.origin.time if self.seal else ""

    @cached_property
    def origin(self) -> Written | None:
        """What a seal must carry on, for as long as the prose stays the same."""
        commit = self._dating_commit
        if commit and (files := self.project.files_at(commit)) is not None:
            return Written(time=self.written_at, revision=digest(files), base=commit[:12])
        return self.seal.origin if self.seal else None

    @cached_property
    def since(self) -> Since:
        commit = self._dating_commit
        if self.handoff is None or commit is None:
            return self.since_seal
        drift = self.drift
        if self.seal:
            drift = drift_since_commit(self.project, self.handoff, commit, self.snapshot)
        return Since(self.project, self.snapshot, {c.path: c for c in drift.changes}, commit)

    @cached_property
    def since_seal(self) -> Since:
        """From the last prose that was sealed, whatever text has been put in its place."""
        if self.seal is None:
            return Since(self.project, self.snapshot, {})
        return since_prose_of(self.project, self.seal, self.snapshot, self.drift)
