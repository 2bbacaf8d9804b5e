"""The handoff on disk, and what came before it.

An agent overwrites the handoff before passdown runs, so the previous text has to come from a
copy in the store or from git.
"""

from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from passdown.base.errors import NewerFormat, PassdownError
from passdown.base.redact import redact
from passdown.base.text import now
from passdown.handoff.document import Handoff, is_as_sealed
from passdown.handoff.seal import JSON_KEY, MARK, Grant, Seal, short_hash
from passdown.project import Project
from passdown.store.layout import EARLIER
from passdown.store.store import Store
from passdown.system.files import read_text, refuse_stray_link
from passdown.system.git import literal
from passdown.system.revision import blob_id
from passdown.system.text import Text, decode
from passdown.verifier.parse_cache import keep_reading, recall_reading

_DRAFT_LIMIT = 20
_BRANCHES_SEARCHED = 20


class Memory(Struct, omit_defaults=True):
    """What the store keeps of one handoff on one branch."""

    sealed: str = ""
    drafts: list[str] = []  # texts seen since, whose entries no wind-down has dealt with
    accepted: list[str] = []  # keys of findings that a person accepted, until the next seal
    reason: str = ""  # why they did
    accepted_at: str | None = None  # the seal that they accepted it against
    granted: Grant | None = None  # the permissions that they gave back


class HandoffHistory:
    def __init__(self, project: Project) -> None:
        self.project = project
        path = project.handoff_path
        refuse_stray_link(path, project.root)
        self.file: Text | None = read_text(path, confirm=is_as_sealed) if path.exists() else None
        self.current = Handoff(self.file.text, project.handoff_name) if self.file else None
        if self.current:
            recall_reading(project.store, self.current)
        self._name = project.memory_name(project.handoff_name)
        self._folder = self._name.rpartition("/")[0]

    @cached_property
    def memory(self) -> Memory:
        store = self.project.store
        memory = store.recall(self._name, Memory)
        if memory is None and self.current and not self._is_tracked():
            # A handoff that git does not track follows its owner from branch to branch.
            for other in store.newest(self._folder)[:1]:
                memory = store.read(f"{self._folder}/{other.name}", Memory)
        return memory or self._accepted_elsewhere()

    def _accepted_elsewhere(self) -> Memory:
        """A new branch starts with what a person has accepted against the same seal."""
        if self.current is None or self.current.seal is None:
            return Memory()
        store = self.project.store
        for file in store.newest(self._folder)[:_BRANCHES_SEARCHED]:
            other = store.read(f"{self._folder}/{file.name}", Memory)
            if other and other.accepted_at == self.current.seal.id:
                return replace(other, sealed="", drafts=[])
        return Memory()

    @property
    def acceptance(self) -> Memory:
        """What a person accepted against the present seal. A pulled handoff outdates it."""
        holds = self.memory.accepted_at in (None, self.seal.id if self.seal else "")
        return self.memory if holds else Memory()

    def _is_tracked(self) -> bool:
        """On any branch."""
        git = self.project.git
        if git is None or self.committed:
            return git is not None
        return bool(
            git.ask(
                "rev-list", "-1", "--branches", "HEAD", "--", *literal(self.project.handoff_target)
            )
        )

    def _parse(self, text: str) -> Handoff | None:
        if self.current and text == self.current.text:
            return self.current
        try:
            handoff = Handoff(text, self.project.handoff_name)
            return handoff if text and not handoff.conflicted and handoff.contract else None
        except NewerFormat:
            raise
        except PassdownError:
            return None

    def _at(self, commit: str) -> Handoff | None:
        name = self.project.handoff_target
        data = self.project.handoff_at(commit)
        try:
            text = decode(data, name, confirm=is_as_sealed).text if data else ""
        except PassdownError:
            return None
        return self._parse(text)

    @cached_property
    def committed(self) -> Handoff | None:
        return self._at("HEAD")

    @cached_property
    def previous(self) -> Handoff | None:
        """The sealed handoff that the present one is judged by: itself, if it has a seal."""
        if self.current and self.current.seal and not self.current.conflicted:
            return self.current
        found = [self._parse(self.memory.sealed), self.committed]
        git, name = self.project.git, self.project.handoff_target
        if git and not (self.committed and self.committed.seal):
            mark = JSON_KEY if name.endswith(".json") else f"<!-- {MARK}"
            for commit in git.commits_touching(name, holding=mark, limit=1):
                found += [self._at(commit), self._at(f"{commit}^")]
        sealed = [
            (handoff.seal.time, -n, handoff)
            for n, handoff in enumerate(found)
            if handoff and handoff.seal
        ]
        return max(sealed)[2] if sealed else None

    @property
    def seal(self) -> Seal | None:
        return self.previous.seal if self.previous else None

    @cached_property
    def earlier(self) -> list[Handoff]:
        """Every text since the last seal, and that seal's own: their entries must not be lost."""
        stored = self._parse(self.memory.sealed)
        sealed = [h for h in (self.previous, stored, self.committed) if h and h.seal == self.seal]
        texts = [*sealed, *map(self._parse, self.memory.drafts), *self.bypassed]
        return list({h.prose: h for h in texts if h and h is not self.current}.values())

    @property
    def sealed_before(self) -> list[Handoff]:
        """The text as it was when it was last sealed, if a copy is to be had."""
        copies = [self.previous, *self.earlier]
        return [h for h in copies if h and h.seal and h.seal == self.seal and not h.edited][:1]

    @property
    def just_before(self) -> list[Handoff]:
        """The text before the present one: the last one committed without a seal, or sealed."""
        committed = [h for h in self.bypassed[:1] if h.seal is None]
        return committed or self.sealed_before

    def older_prose(self) -> str:
        """The last committed text that is not the present one; blank if there is none."""
        git = self.project.git
        for commit in git.commits_touching(self.project.handoff_target, limit=4) if git else ():
            text = self._at(commit)
            if text and self.current and text.digest != self.current.digest:
                return text.prose
        return ""

    @property
    def replaced(self) -> list[Handoff]:
        """All that a new text would take the place of."""
        return [*self.earlier, self.current] if self.current else self.earlier

    @cached_property
    def bypassed(self) -> list[Handoff]:
        """Texts committed since the seal that no wind-down of this line has seen.

        They are the losing side of a merge, and rewrites that were committed without a seal.
        """
        git, seal = self.project.git, self.seal
        if git is None or seal is None or not seal.base:
            return []
        present = blob_id(self.file.data) if self.file else ""
        commits = git.commits_since(seal.base, self.project.handoff_target, but=present)
        texts = map(self._at, commits)
        return [h for h in texts if h and h is not self.current and h.seal != seal]

    @property
    def ever_written(self) -> bool:
        return bool(self.current or self.previous or self.committed or self.memory.drafts)

    def remember(self, handoff: Handoff, *, settled: bool) -> None:
        """Keep a copy. A settled text replaces the earlier ones; any other joins them."""
        memory = self.memory
        if settled or handoff is self.current:
            keep_reading(self.project.store, handoff)
        if handoff.text == memory.sealed and not (settled and memory.drafts):
            return
        text = handoff.text if handoff.seal and not handoff.edited else redact(handoff.text)[0]
        if settled and handoff.seal == self.seal:
            self.memory = replace(memory, sealed=text, drafts=[])
        elif settled:
            self.memory = Memory(text)
        elif text not in memory.drafts:
            self.memory = replace(memory, drafts=[*memory.drafts, text][-_DRAFT_LIMIT:])
        else:
            return
        self.project.store.keep(self._name, self.memory)

    def remember_accepted(self, keys: list[str], reason: str, granted: Grant | None) -> bool:
        memory = self.memory
        earlier = self.acceptance
        memory.accepted = sorted({*earlier.accepted, *keys})
        memory.reason = reason
        memory.accepted_at = self.seal.id if self.seal else ""
        memory.granted = granted or earlier.granted
        return self.project.store.keep(self._name, self.memory)

    def archive(self, text: str) -> str:
        return archive(self.project.store, text)


def archive(store: Store, text: str) -> str:
    """Keep a text that is about to be replaced. Returns its name in the store; blank on failure."""
    name = f"{EARLIER}/{now().replace(':', '')}-{short_hash(text)}.md"
    kept = store.write_bytes(name, redact(text)[0].encode(errors="replace"), durable=True)
    return name if kept else ""
