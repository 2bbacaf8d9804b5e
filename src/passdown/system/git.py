"""The one module that spells git's flags for questions about a repository."""

from __future__ import annotations

import os
import subprocess
import time
from collections.abc import Callable, Mapping
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

from passdown.base.errors import PassdownError
from passdown.base.sizes import MEGABYTE
from passdown.base.text import listing, printable
from passdown.system.background import begin

if TYPE_CHECKING:
    from pathlib import Path

TIMEOUT = 300
OLDEST_VERSION = (2, 32)  # which brought `git apply --cached --3way`
PARTIAL_DEPTH = 5  # revisions of a file to search, where each has to be fetched
_LOCK_PAUSES = (0.1, 0.3, 0.6, 1.0)  # an editor's `git status` holds index.lock for a moment
_READS_A_LOG = ("log", "show", "reflog")
# What `git rev-parse --local-env-vars` lists: these leak in from git hooks and aim git elsewhere.
LEAKED_VARIABLES = frozenset(
    f"GIT_{name}"
    for name in (
        *("ALTERNATE_OBJECT_DIRECTORIES", "CONFIG", "CONFIG_PARAMETERS", "OBJECT_DIRECTORY"),
        *("DIR", "WORK_TREE", "IMPLICIT_WORK_TREE", "GRAFT_FILE", "INDEX_FILE", "PREFIX"),
        *("NO_REPLACE_OBJECTS", "REPLACE_REF_BASE", "INTERNAL_SUPER_PREFIX", "SHALLOW_FILE"),
        "COMMON_DIR",
    )
)
# What git keeps in its folder while each operation is open. A rebase makes use of the later ones.
_OPERATION_MARKS = {
    "rebase-merge": "rebase",
    "rebase-apply/applying": "am",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "sequencer": "cherry-pick",  # between two of its commits; a revert ends by the same commands
    "BISECT_LOG": "bisect",
}


class OpenOperation(NamedTuple):
    """Something that git began, and that a person has to finish."""

    command: str  # blank when only conflicts show it, as after `git stash pop`
    unmerged: list[str]

    def __str__(self) -> str:
        what = f"an unfinished {self.command}" if self.command else "an unfinished change"
        if self.unmerged:
            return f"{what}, with conflicts in {printable(listing(self.unmerged))}"
        return what

    @property
    def fix(self) -> str:
        if not self.command:
            return "Resolve the conflicts, and `git add` each file."
        if self.command == "bisect":
            return "Finish it, and run `git bisect reset`."
        git = f"git {self.command}"
        return f"Resolve any conflicts and run `{git} --continue`, or run `{git} --abort`."


class GitError(PassdownError):
    """git ran, and failed."""

    said = ""  # its own words, or a hook's


def clean_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in LEAKED_VARIABLES}


def split_names(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]


def join_names(names: list[str]) -> bytes:
    return os.fsencode("".join(name + "\0" for name in names))


def literal(*paths: str) -> list[str]:
    """As pathspecs, in which no character is special."""
    return [f":(literal){path}" for path in paths]


class Git:
    """git, run in the project's folder. Paths in and out are relative to that folder."""

    def __init__(self, folder: str | Path, env: Mapping[str, str] | None = None) -> None:
        self._folder = folder
        self.env = {**clean_environment(), "GIT_OPTIONAL_LOCKS": "0", **(env or {})}
        for mode in ("LITERAL", "GLOB", "NOGLOB", "ICASE"):  # our pathspecs say how they are meant
            self.env.pop(f"GIT_{mode}_PATHSPECS", None)
        self.options: tuple[str, ...] = ()
        self.detached = False  # so that Ctrl-C, or our own death, does not stop it halfway

    @property
    def folder(self) -> Path:
        from pathlib import Path  # not above, since the hooks' quiet path does without it

        return Path(self._folder)

    def run(self, *args: str, stdin: bytes = b"") -> bytes:
        for pause in _LOCK_PAUSES:
            try:
                return self._run(args, stdin)
            except GitError as error:
                if "index.lock" not in error.message:
                    raise
            time.sleep(pause)
        return self._run(args, stdin)

    def _run(self, args: tuple[str, ...], stdin: bytes) -> bytes:
        # With that setting on, a log would hold lines that we did not ask for.
        settings = ("-c", "log.showSignature=false") if args[0] in _READS_A_LOG else ()
        try:
            done = subprocess.run(
                ["git", *settings, *self.options, *args],
                cwd=self._folder,
                env=self.env,
                input=stdin,
                capture_output=True,
                timeout=TIMEOUT,
                start_new_session=self.detached,
            )
        except FileNotFoundError:
            raise PassdownError(
                f"{self.folder} is in a git repository, but git is not on PATH.",
                "Install git, or add it to PATH.",
            ) from None
        except ValueError as error:
            raise GitError(
                f"`git {args[0]}` cannot take that name: {error}.", "Rename it."
            ) from None
        except subprocess.TimeoutExpired:
            raise PassdownError(
                f"`git {args[0]}` did not finish in {TIMEOUT} seconds.",
                "Run `git status` to see what holds it up.",
            ) from None
        if done.returncode:
            said = (done.stderr or done.stdout).decode(errors="replace").strip()[-2000:]
            failure = GitError(f"`git {args[0]}` failed: {said}", "Put that right, then try again.")
            failure.said = said
            raise failure
        return done.stdout

    def start(self, *args: str) -> Callable[[], bytes]:
        """Let git work while we do. Calling the result waits for it, and gives what `run` would."""
        return begin(lambda: self.run(*args))

    def start_status(self) -> Callable[[], bytes]:
        """Every path here that differs from HEAD, named from the top of the worktree."""
        flags = ("--porcelain", "-z", "-uall", "--no-renames", "--ignore-submodules=untracked")
        return self.start("status", *flags, "--", ".")

    def text(self, *args: str, stdin: bytes = b"") -> str:
        return os.fsdecode(self.run(*args, stdin=stdin)).strip()

    def ask(self, *args: str) -> str | None:
        """The answer to a question that git may answer with a failure."""
        try:
            return self.text(*args)
        except GitError:
            return None

    def commit_id(self, name: str = "HEAD") -> str | None:
        return self.ask("rev-parse", "-q", "--verify", "--end-of-options", f"{name}^{{commit}}")

    def branch(self) -> str | None:
        name = self.ask("symbolic-ref", "-q", "HEAD")
        return name.removeprefix("refs/heads/") if name else None

    def prefix(self) -> str:
        """This folder from the top of the worktree: blank, or ending in a slash."""
        return os.fsdecode(self.run("rev-parse", "--show-prefix")).removesuffix("\n")

    def is_shallow(self) -> bool:
        return self.ask("rev-parse", "--is-shallow-repository") == "true"

    def is_sparse(self) -> bool:
        return self.ask("config", "--bool", "core.sparseCheckout") == "true"

    def has_parent(self, commit: str) -> bool:
        return self.commit_id(f"{commit}^") is not None

    def ignores_folder(self) -> bool:
        """Whether this folder is ignored whole, so that git knows nothing of its files."""
        return self.ignores(".") and not self.run("ls-files", "-z")

    def ignores(self, path: str) -> bool:
        return self.ask("check-ignore", "-q", path) is not None

    def common_folder(self) -> Path:
        """The git directory that all the repository's worktrees share."""
        return (self.folder / self.text("rev-parse", "--git-common-dir")).resolve()

    def own_email(self) -> str:
        return (self.ask("var", "GIT_AUTHOR_IDENT") or "").partition("<")[2].partition(">")[0]

    def open_operation(self) -> OpenOperation | None:
        """The merge, rebase or the like that is open anywhere in this worktree."""
        conflicts = self.start("ls-files", "--unmerged", "-z", "--", ":/")
        begun = self.operation_begun()
        unmerged = sorted({row.partition("\t")[2] for row in split_names(conflicts())})
        if begun or unmerged:
            return OpenOperation(begun.command if begun else "", unmerged)
        return None

    def operation_begun(self) -> OpenOperation | None:
        """As `open_operation`, without looking for conflicts."""
        git_folder = self.folder / self.text("rev-parse", "--git-dir")
        for mark, command in _OPERATION_MARKS.items():
            if (git_folder / mark).exists():
                return OpenOperation(command, [])
        return None

    def is_ancestor(self, commit: str, of: str) -> bool:
        return self.ask("merge-base", "--is-ancestor", "--end-of-options", commit, of) is not None

    def version(self) -> tuple[int, int]:
        major, minor = self.text("version").split()[2].split(".")[:2]
        return int(major), int(minor)

    def require_supported(self) -> None:
        if (version := self.version()) < OLDEST_VERSION:
            raise PassdownError(
                "This is git {}.{}, and passdown needs {}.{}.".format(*version, *OLDEST_VERSION),
                "Install a newer git, and put it first on PATH.",
            )

    def has_file(self, commit: str, path: str) -> bool:
        return self.ask("cat-file", "-e", f"{commit}:./{path}") is not None

    def file_at(self, commit: str, path: str) -> bytes | None:
        """None too if it is larger than any handoff may be."""
        command = ["git", *self.options, "cat-file", "blob", f"{commit}:./{path}"]
        try:
            with subprocess.Popen(
                command,
                cwd=self._folder,
                env=self.env,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            ) as process:
                assert process.stdout is not None
                data = process.stdout.read(MEGABYTE + 1)
        except OSError:  # `run` names a missing git
            return None
        return None if process.returncode or len(data) > MEGABYTE else data

    def is_partial(self) -> bool:
        """Whether this clone fetches old files only when they are read."""
        return bool(self.ask("config", "--get-regexp", r"^remote\..*\.promisor$"))

    def commits_touching(self, path: str, *, holding: str = "", limit: int = 20) -> list[str]:
        """Newest first. With `holding`, only commits that added or removed that text."""
        pickaxe = [f"-S{holding}"] if holding else []
        found = self.ask("log", f"-{limit}", "--format=%H", *pickaxe, "--", *literal(path))
        return (found or "").split()

    def commit_adding(self, path: str, text: str, after: str) -> str | None:
        """The commit that put a text in a file, given that it was written on top of `after`."""
        if not (after and self.commit_id(after)):  # a squash leaves no such commit
            partial = self.is_partial()
            recent = self.commits_touching(path, limit=PARTIAL_DEPTH + 1) if partial else []
            after = "".join(recent[PARTIAL_DEPTH:])
        span = ["HEAD", f"^{after}"] if after else []
        found = self.ask("log", "-20", "--format=%H", f"-S{text}", *span, "--", *literal(path))
        return found.split()[-1] if found else None

    def _files_by_commit(self, paths: list[str], *flags: str) -> list[list[str]]:
        """Which of the paths each commit touched, newest commit first."""
        listed = ("--format=%x00", "--name-only", "-z", "--relative", "--no-renames", "--root")
        try:
            log = self.run("log", *listed, "--no-follow", *flags, "--", *literal(*paths))
        except GitError:  # no commit yet
            return []
        return [os.fsdecode(names).split("\0") for names in log.split(b"\0\0\n")]

    def ever_held(self, paths: list[str], line: str) -> set[str]:
        """Those of the paths in which some commit had a line that matches a regular expression."""
        return set(paths).intersection(chain(*self._files_by_commit(paths, f"-G{line}")))

    def ages(self, paths: list[str]) -> dict[str, int]:
        """Lower for a file that was changed later, and 0 for one that is not committed as it is."""
        flags = ("--porcelain", "-z", "--no-renames", "--untracked-files=no")
        status = self.start("status", *flags, "--", *literal(*paths))
        ages: dict[str, int] = {}
        for age, names in enumerate(self._files_by_commit(paths), 1):
            for name in names:
                ages.setdefault(name, age)
        # `status` names files from the top of the worktree.
        edited = {row[3:] for row in split_names(status())}
        prefix = self.prefix() if edited else ""
        return {path: 0 if prefix + path in edited else ages.get(path, 0) for path in paths}

    def commits_since(self, base: str, path: str, *, but: str = "", limit: int = 20) -> list[str]:
        """Those that touched the path after `base`, on either side of any merge.

        Those that gave it the content id `but` are left out.
        """
        which = (f"-{limit}", "--full-history", "--no-merges", "--ignore-missing", "--no-follow")
        how = ("--format=%x00%H", "--raw", "--no-abbrev", "--no-renames", "--root")
        span = ("HEAD", "MERGE_HEAD", f"^{base}")
        log = self.ask("log", *which, *how, *span, "--", *literal(path)) or ""
        entries = [entry.split() for entry in log.split("\0")[1:]]
        # A commit's id, then both modes, the old content's id and the new one's.
        commits = [entry[0] for entry in entries if entry[4:5] != [but]]
        return commits if commits and self.is_ancestor(base, "HEAD") else []

    def changed_by_others(self, base: str) -> set[str]:
        """The files under this folder that other authors' commits have touched after `base`."""
        me = self.own_email()
        flags = ("--format=%x00%x00%ae", "--name-only", "-z", "--relative", "--no-renames")
        try:
            log = self.run("log", *flags, "--end-of-options", f"{base}..HEAD")
        except GitError:
            return set()
        commits = (os.fsdecode(entry).partition("\0\n") for entry in log.split(b"\0\0"))
        theirs = (names for author, _, names in commits if author.strip("\0") != me)
        return {name for names in theirs for name in names.split("\0") if name}

    def tree(self, commit: str) -> dict[str, str] | None:
        """The content id of each file under this folder at a commit."""
        try:
            rows = split_names(self.run("ls-tree", "-rz", "--end-of-options", commit))
        except GitError:
            return None
        return {path: meta.rpartition(" ")[2] for meta, path in (r.split("\t", 1) for r in rows)}

    def conversions(self, paths: list[str]) -> tuple[str, dict[str, str]]:
        """What bears on the ids that files get: the settings, and each path's attributes.

        Those are spelled `name=value`, with a NUL on either side.
        """
        config = self.start("config", "--list", "-z")
        try:
            answer = self.run("check-attr", "--all", "-z", "--stdin", stdin=join_names(paths))
        finally:
            settings = split_names(config())
        attributes: dict[str, str] = {}
        cells = iter(split_names(answer))
        for path, name, value in zip(cells, cells, cells, strict=True):
            attributes[path] = attributes.get(path, "\0") + f"{name}={value}\0"
        sections = ("core.", "filter.", "extensions.", "lfs.extension.")
        return "\0".join(row for row in settings if row.startswith(sections)), attributes

    def content_id(self, path: str) -> str | None:
        """The id that the file would get, after line-end conversion and filters."""
        return self.ask("hash-object", "--", path)
