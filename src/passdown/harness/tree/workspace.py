"""A working tree that a task has claimed, and what the harness does to it with git."""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Collection, Iterable, Iterator
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from passdown.base.errors import PassdownError, Refused
from passdown.base.text import listing
from passdown.handoff.seal import short_hash
from passdown.harness.tree.claims import Claim, drop_claim, save_claim
from passdown.project import Project
from passdown.store.store import Store
from passdown.system.git import Git, GitError, join_names, literal, split_names
from passdown.system.processes import MARK_VARIABLE
from passdown.system.revision import DEBRIS, Snapshot

_FROM_STDIN = ("--pathspec-from-file=-", "--pathspec-file-nul")


def git_mark(mark: str) -> str:
    """git has a mark of its own: after a crash it is waited for, never killed halfway."""
    return f"git-{mark}"


def steady_git(project: Project, mark: str) -> Git:
    git = Git(project.root, {MARK_VARIABLE: git_mark(mark)})
    git.detached = True
    return git


@contextlib.contextmanager
def scratch_index(root: Path, commit: str) -> Iterator[Git]:
    """git with an index of its own that starts as this commit. The user's index is left alone."""
    with tempfile.TemporaryDirectory(prefix="passdown-") as folder:
        git = Git(root, {"GIT_INDEX_FILE": os.path.join(folder, "index")})
        git.options = ("-c", "core.splitIndex=false")
        git.run("read-tree", commit)
        yield git


def merge_patch(scratch: Git, patch: bytes) -> bool:
    """Into a scratch index. Returns whether it went in with no conflict."""
    try:
        scratch.run("apply", "--cached", "--3way", "--whitespace=nowarn", stdin=patch)
    except GitError:
        scratch.require_supported()
        return False
    return True


def with_folders(path: str) -> Iterator[str]:
    """Each folder that it lies in, outermost first, and then the path itself."""
    return accumulate(path.split("/"), "{}/{}".format)


def is_debris(root: Path, path: str) -> bool:
    """Whether it lies in a tool's folder. A `venv` that is no virtual environment is source."""
    if DEBRIS.isdisjoint(path.split("/")):
        return False
    for folder in with_folders(path):
        name = folder.rpartition("/")[2]
        if name in DEBRIS and (name != "venv" or (root / folder / "pyvenv.cfg").exists()):
            return True
    return False


class Hidden(NamedTuple):
    """What git does not look into."""

    ignored: list[str]  # files and whole folders
    repositories: list[str]  # untracked folders with a .git of their own


def refuse_own_changes(paths: list[str]) -> None:
    if paths:
        raise Refused(
            f"You have uncommitted changes, in {listing(paths)}. passdown never commits, stashes"
            " or discards them.",
            "Commit them or put them aside, then run again.",
        )


class WorkInSubmodule(PassdownError):
    """No commit of the project can hold it, so its tree must stay as it is."""

    exit_code = 1


class Workspace:
    def __init__(self, project: Project, claim: Claim, store: Store) -> None:
        """`store` is the main project's, which outlives a scratch worktree."""
        self.project = project
        self.claim = claim
        self.store = store
        self.git = steady_git(project, claim.mark)
        self.snapshot = project.snapshot()

    @classmethod
    def take(cls, project: Project, task: str, mark: str) -> Workspace:
        """Claim the user's own tree, if it has no uncommitted changes to tracked files."""
        git = steady_git(project, mark)
        claim = Claim(task=task, mark=mark, branch=git.branch() or "", base=git.commit_id() or "")
        workspace = cls(project, claim, project.store)
        snapshot = workspace.snapshot
        refuse_own_changes(sorted(snapshot.edited))
        claim.theirs = sorted(snapshot.untracked)
        workspace.note_ignored()
        workspace.save()
        return workspace

    def save(self) -> None:
        save_claim(self.store, self.claim)

    def release(self) -> None:
        drop_claim(self.store, self.claim)

    def look(self) -> Snapshot:
        self.snapshot = self.project.snapshot()
        return self.snapshot

    def hidden(self) -> Hidden:
        # `matching` names a folder only if a rule does, and then does not look inside it.
        flags = ("--porcelain", "-z", "-uall", "--ignored=matching", "--no-renames")
        rows = split_names(self.git.run("status", *flags, "--ignore-submodules", "--", "."))
        rows = [row for row in rows if row.startswith("!!") or row.endswith("/")]
        start = len(f"!! {self.git.prefix()}") if rows else 0
        return Hidden(
            [row[start:].rstrip("/") for row in rows if row.startswith("!!")],
            [row[start:].rstrip("/") for row in rows if row.startswith("??")],
        )

    def note_ignored(self) -> None:
        """What git hides now is never the task's, whatever becomes of the rules or the index."""
        hidden = self.hidden()
        self.claim.ignored = sorted({*self.claim.ignored, *hidden.ignored, *hidden.repositories})

    def disown_setup(self) -> None:
        """In a scratch tree, what `setup` changed is undone, and what it made is not the work."""
        self.discard(sorted(self.snapshot.edited))
        self.claim.made = {path: self.snapshot.files[path] for path in self.snapshot.untracked}
        self.note_ignored()

    def _not_theirs(self, paths: Iterable[str]) -> set[str]:
        ignored = set(self.claim.ignored)
        others = set(paths).difference(self.claim.theirs)
        return {path for path in others if ignored.isdisjoint(with_folders(path))}

    def theirs_among(self, paths: Collection[str]) -> list[str]:
        """Those that were the user's untracked or ignored files when the task began."""
        return sorted(set(paths) - self._not_theirs(paths))

    @property
    def exposed(self) -> list[str]:
        """What git ignored when the task began, and no longer does."""
        seen = {name for path in self.snapshot.untracked for name in with_folders(path)}
        return [name for name in self.claim.ignored if name in seen]

    @property
    def work(self) -> list[str]:
        """The task's changes, as of the last look."""
        snapshot, made = self.snapshot, self.claim.made
        paths = []
        for path in self._not_theirs(snapshot.uncommitted):
            if path in snapshot.untracked and (
                made.get(path) == snapshot.files[path] or is_debris(snapshot.root, path)
            ):
                continue
            paths.append(path)
        return sorted(paths)

    def refuse_submodule_work(self) -> None:
        tree = self.claim.tree
        for path in self.work:
            folder = self.project.root / path
            if not (folder / ".git").exists():
                continue
            if tree:  # even a submodule's commits are deleted with a scratch tree
                fix = (
                    f"Copy what you need, run `git worktree remove --force {tree}`, and run that"
                    " task without --jobs."
                )
            elif Git(folder).run("status", "--porcelain", "-uno"):
                fix = "Commit it there and then here, and run again."
            else:
                continue
            raise WorkInSubmodule(
                f"Task {self.claim.task} has work in the submodule {folder}, which passdown"
                " cannot commit or park.",
                fix,
            )

    @contextlib.contextmanager
    def checking(self) -> Iterator[None]:
        """Files that appear meanwhile are a check's debris, and no part of the work."""
        known = set(self.work)
        try:
            yield
        finally:
            snapshot = self.look()
            made = self._not_theirs(snapshot.untracked - known)
            self.claim.made = {path: snapshot.files[path] for path in made}
            self.save()

    def pause(self) -> None:
        """Leave the work in the tree, recorded exactly, for the next run."""
        self.look()
        self.claim.paused = {path: self.snapshot.files.get(path, "") for path in self.work}
        self.save()

    def undo_commits(self) -> None:
        """Put HEAD and the index at the base, on the claim's branch. No file changes."""
        claim, git = self.claim, self.git
        if claim.branch:
            git.run("symbolic-ref", "HEAD", f"refs/heads/{claim.branch}")
        else:
            git.run("update-ref", "--no-deref", "HEAD", claim.base)
        git.run("reset", "-q", claim.base, "--")

    def unstage(self) -> None:
        if self.git.run("diff", "--cached", "--ita-visible-in-index", "--name-only", "--", "."):
            self.git.run("reset", "-q", "--", ".")

    def copy_aside(self, paths: list[str]) -> None:
        """Keep these changes on a ref of their own until `take_back`, which outlives a kill."""
        self.claim.aside = self.park(paths, f"aside/{os.urandom(4).hex()}")

    def set_aside(self) -> None:
        self.copy_aside(self.work)
        self.save()
        self.discard(self.work)

    def take_back(self) -> list[str]:
        """Returns the paths that no longer apply, for which the ref is kept."""
        ref = self.claim.aside
        self.look()
        self.discard(self.work)
        conflicts = self.unpark(ref)
        self.claim.aside = ""
        self.save()
        if not conflicts:
            self.git.run("update-ref", "-d", ref)
        return conflicts

    def as_commit(self, paths: list[str], message: str) -> str:
        """A commit of these paths on the base, on no branch."""
        if not paths:
            return self.claim.base
        return self._commit_tree(self._tree_with(paths), message, self.claim.base)

    def _tree_with(self, paths: list[str], changes_of: str | None = None) -> str:
        """The base, with any changes of that commit, and then with these paths as they are now."""
        with scratch_index(self.project.root, self.claim.base) as git:
            if changes_of:
                raw = split_names(git.run("diff-tree", "-r", "-z", f"{changes_of}^", changes_of))
                rows = zip(map(str.split, raw[::2]), raw[1::2], strict=True)
                entries = [f"{mode} {id_}\t{path}" for (_, mode, _, id_, _), path in rows]
                git.run("update-index", "-z", "--index-info", stdin=join_names(entries))
            flags = ("--add", "--remove", "--replace", "-z", "--stdin")
            git.run("update-index", *flags, stdin=join_names(paths))
            return git.text("write-tree")

    def _commit_tree(self, tree: str, message: str, *parents: str) -> str:
        flags = [flag for parent in parents for flag in ("-p", parent)]
        return self.git.text("commit-tree", "--no-gpg-sign", "-m", message, *flags, tree)

    def park(self, paths: list[str], shelf: str = "parked") -> str:
        """Copy these changes to the task's ref, which keeps what it held in its history."""
        self.refuse_submodule_work()
        prefix = self.git.prefix()
        task = self.claim.task
        parent = self.claim.base
        ref = f"refs/passdown/{shelf}/{task}"
        if prefix:
            ref += f"-{short_hash(ascii(prefix))}"
        if earlier := self.git.commit_id(ref):
            # The merge goes one commit down, since `git show` gives no plain diff of a merge.
            message = f"Set aside earlier work on {task}"
            parent = self._commit_tree(f"{parent}^{{tree}}", message, parent, earlier)
        # Parked work is whole each time, while refused changes come a few at a time.
        tree = self._tree_with(paths, earlier if shelf == "refused" else None)
        self.git.run(
            "update-ref", ref, self._commit_tree(tree, f"Unfinished work on {task}", parent)
        )
        return ref

    def discard(self, paths: list[str]) -> None:
        """Put these paths back as the base has them. Park them first."""
        self.git.run("reset", "-q", "--", ".")
        tracked = self.git.tree(self.claim.base) or {}
        for path in (self.project.root / path for path in paths if path not in tracked):
            path.unlink(missing_ok=True)
            with contextlib.suppress(OSError):
                os.removedirs(path.parent)
        if known := [path for path in paths if path in tracked]:
            names = join_names(literal(*known))
            self.git.run("checkout", "-q", self.claim.base, *_FROM_STDIN, stdin=names)
        self.look()

    def unpark(self, ref: str) -> list[str]:
        """Bring parked work into a clean tree. Returns the paths left out, since they conflict."""
        git = self.git
        commit = self.git.commit_id(ref)
        if commit is None:  # a clone gets the task, and not the ref
            return []
        span = (f"{commit}^", commit)
        paths = split_names(git.run("diff-tree", "-r", "-z", "--name-only", "--relative", *span))
        conflicts = self.theirs_among(paths)
        paths = [path for path in paths if path not in conflicts]
        with scratch_index(self.project.root, self.claim.base) as scratch:
            if conflicts or not _apply(scratch, span, []):
                scratch.run("read-tree", self.claim.base)
                conflicts += [path for path in paths if not _apply(scratch, span, [path])]
            present = set(split_names(scratch.run("ls-files", "-z")))
            merged = [path for path in paths if path not in conflicts]
            for path in set(merged) - present:
                (self.project.root / path).unlink(missing_ok=True)
            kept = join_names([path for path in merged if path in present])
            scratch.run("checkout-index", "-f", "-z", "--stdin", stdin=kept)
        self.look()
        return conflicts

    def copy_from(self, commit: str, paths: list[str]) -> None:
        """Write those of the files that the commit has, without staging them."""
        with scratch_index(self.project.root, commit) as scratch:
            known = sorted(set(split_names(scratch.run("ls-files", "-z"))).intersection(paths))
            scratch.run("checkout-index", "-f", "-z", "--stdin", stdin=join_names(known))

    def diff(self) -> str:
        commit = self.as_commit(self.work, "For review")
        return self.git.run("diff-tree", "-p", "--stat", self.claim.base, commit).decode(
            errors="replace"
        )


def _apply(scratch: Git, span: tuple[str, str], paths: list[str]) -> bool:
    """Merge a commit's changes to these paths, or to all, into the scratch index."""
    named = literal(*paths)
    patch = scratch.run("diff-tree", "-p", "--binary", "--full-index", *span, "--", *named)
    if merge_patch(scratch, patch):
        return True
    if paths:
        scratch.run("reset", "-q", "HEAD", "--", *named)
    return False
