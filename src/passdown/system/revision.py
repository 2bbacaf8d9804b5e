"""The content revision: a hash of what the files hold, whatever the commits around them."""

from __future__ import annotations

import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable, Collection, Mapping
from itertools import compress
from operator import ne
from pathlib import Path

from passdown.system.files import MEGABYTE
from passdown.system.git import Git, join_names, split_names

ALGORITHM = "tree-sha256"
UNTRACKED_LIMIT = 50 * MEGABYTE  # a larger untracked file is known by its size alone
_PATHSPECS = 40  # with more, listing the whole index again is quicker than matching each
_REREAD_LIMIT = 20 * MEGABYTE
# In a folder without git there is no .gitignore to say what is debris.
DEBRIS = frozenset(
    {".git", ".hg", ".svn", ".venv", "venv", "node_modules", "__pycache__", ".DS_Store", ".tox"}
    | {".mypy_cache", ".pytest_cache", ".ruff_cache", ".hypothesis", ".cache"}
)

Files = dict[str, str]  # path to content id
OwnFiles = Callable[[Collection[str]], list[str]]


def as_rows(files: Mapping[str, str]) -> bytes:
    """The bytes that a revision is the hash of."""
    paths = sorted(files)
    cells = [""] * (2 * len(paths) + 1)
    cells[:-1:2] = paths
    # git lists them in order, which spares a large project a lookup for every file.
    cells[1::2] = files.values() if paths == list(files) else [files[path] for path in paths]
    return os.fsencode("\0".join(cells))


def digest_of_rows(rows: bytes) -> str:
    return f"{ALGORITHM}:{hashlib.sha256(rows).hexdigest()[:32]}"


def digest(files: Mapping[str, str]) -> str:
    return digest_of_rows(as_rows(files))


def differing(before: Mapping[str, str], after: Mapping[str, str]) -> list[str]:
    # Mostly no file has come or gone, which spares a large project a lookup for every file.
    if list(before) == list(after):
        return sorted(compress(after, map(ne, before.values(), after.values())))
    return sorted({path for path, _ in before.items() ^ after.items()})


def _blob_id(data: bytes, algorithm: str = "sha1") -> str:
    return hashlib.new(algorithm, b"blob %d\0" % len(data) + data).hexdigest()


def _direct_id(path: Path) -> str | None:
    """The id that git would give the file with LF line ends."""
    try:
        if path.is_symlink():
            return _blob_id(os.fsencode(os.readlink(path)))
        if not path.is_file():
            return None
        if (size := path.stat().st_size) > UNTRACKED_LIMIT:
            with path.open("rb") as file:
                return hashlib.file_digest(
                    file, lambda: hashlib.sha1(b"blob %d\0" % size)
                ).hexdigest()
        data = path.read_bytes()
    except OSError:
        return "unreadable"
    return _blob_id(data if b"\0" in data[:8000] else data.replace(b"\r\n", b"\n"))


class Snapshot:
    """The project's files at one moment, without passdown's own."""

    def __init__(
        self,
        root: Path,
        files: Files,
        untracked: Collection[str] = (),
        uncommitted: Collection[str] = (),
        git: Git | None = None,
    ) -> None:
        self.root = root
        self.files = files  # tracked and untracked
        self.untracked = frozenset(untracked)
        self.uncommitted = frozenset(uncommitted)  # differs from HEAD; holds the untracked too
        self._git = git
        self._revision = ""
        self._tracked: Files | None = None

    @property
    def tracked(self) -> Files:
        if self._tracked is None:
            self._tracked = self.without(self.untracked)
        return self._tracked

    @property
    def revision(self) -> str:
        self._revision = self._revision or digest(self.tracked)
        return self._revision

    def without(self, paths: Collection[str]) -> Files:
        if not paths:
            return self.files
        files = self.files.copy()
        for path in paths:
            files.pop(path, None)
        return files

    def carries(self, path: str) -> bool:
        """Whether git takes the path to other clones, by itself or inside a submodule."""
        names = path.rstrip("/").split("/")
        prefixes = ("/".join(names[: n + 1]) for n in range(len(names)))
        return any(p in self.files and p not in self.untracked for p in prefixes)

    def direct_id(self, path: str) -> str | None:
        """The id that a file has while git does not list it."""
        return _direct_id(self.root / path)

    def reread(self, path: str) -> str | None:
        """An artifact's id from the disk itself, since git overlooks some files and edits."""
        listed, file = self.files.get(path), self.root / path
        if listed is None or listed.startswith("size-"):
            return _direct_id(file)
        if self._git is None or path in self.uncommitted or file.is_symlink() or file.is_dir():
            return listed
        if not file.is_file():
            return listed if self._git.is_sparse() else None
        if file.stat().st_size > _REREAD_LIMIT or not os.access(file, os.R_OK):
            return listed
        data, algorithm = file.read_bytes(), "sha1" if len(listed) == 40 else "sha256"
        if listed in (_blob_id(form, algorithm) for form in (data, data.replace(b"\r\n", b"\n"))):
            return listed
        return self._git.content_id(path) or listed


def snapshot_folder(root: Path, own: OwnFiles) -> Snapshot:
    paths = []
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if name not in DEBRIS]
        prefix = Path(folder).relative_to(root)
        paths += [(prefix / name).as_posix() for name in names if name not in DEBRIS]
    ids = {path: _direct_id(root / path) for path in set(paths).difference(own(paths))}
    return Snapshot(root, {path: id_ for path, id_ in ids.items() if id_})


def scratch_git(git: Git, scratch: str) -> tuple[Git, str]:
    """A git that works on a copy of the index and writes nothing into the repository."""
    paths = ("--path-format=absolute", "--git-path", "index", "--git-path", "objects")
    answer = os.fsdecode(git.run("rev-parse", *paths, "--show-prefix"))
    lines = answer.split("\n")[:-1]
    if lines[0] == paths[0]:  # an old git prints a flag that it does not know
        git.require_supported()
    if len(lines) > 3:  # a folder's name holds a newline
        asked = [git.text("rev-parse", paths[0], "--git-path", name) for name in paths[2::2]]
        lines = [*asked, git.prefix()]
    index, objects, prefix = lines
    copy = os.path.join(scratch, "index")
    if os.path.exists(index):
        shutil.copy2(index, copy)  # with its mtime, or git misses edits made in the same second
    quoted = '"' + objects.replace("\\", "\\\\").replace('"', '\\"') + '"'
    inner = Git(
        git.folder,
        {
            "GIT_INDEX_FILE": copy,
            "GIT_OBJECT_DIRECTORY": scratch,
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": quoted,
        },
    )
    config = ("core.splitIndex=false", f"core.hooksPath={os.devnull}", "core.fsmonitor=false")
    for setting in (*config, "core.safecrlf=false", f"lfs.storage={scratch}/lfs"):
        inner.options += ("-c", setting)
    return inner, prefix


def _in_index(inner: Git, own: OwnFiles, only: Collection[str] = ()) -> Files:
    literal = [f":(literal){path}" for path in only]
    listing = split_names(inner.run("ls-files", "-s", "-z", "--", *literal))
    width = listing[0].index("\t") if listing else 0
    files = {row[width + 1 :]: row[7 : width - 2] for row in listing}
    for path in own(files):
        del files[path]
    return files


def snapshot_repository(git: Git, own: OwnFiles) -> Snapshot:
    root = git.folder
    with tempfile.TemporaryDirectory(prefix="passdown-") as scratch:
        inner, prefix = scratch_git(git, scratch)
        flags = ("--porcelain", "-z", "-uall", "--no-renames", "--ignore-submodules=untracked")
        pending = inner.start("status", *flags, "--", ".")
        try:
            files = _in_index(inner, own)
        finally:
            rows = split_names(pending())
        # A name that ends in a slash is a nested repository.
        status = {row[3 + len(prefix) :]: row[:2] for row in rows if not row.endswith("/")}
        for path in own(status):
            del status[path]
        edited = [path for path, code in status.items() if code[1] != " "]
        untracked = {path for path in edited if status[path] == "??"}
        unhashed = _stage(inner, edited, untracked)
        if edited:
            now = _in_index(inner, own, edited if len(edited) <= _PATHSPECS else ()) | unhashed
            for path in set(edited) - now.keys():
                files.pop(path, None)
            files |= now
    for path in edited:
        if path in files and (root / path / ".git").exists():
            submodule = snapshot_repository(Git(root / path), own)
            if submodule.uncommitted - submodule.untracked:
                files[path] = _blob_id((files[path] + submodule.revision).encode())
    return Snapshot(root, files, untracked & files.keys(), status, git)


def _stage(inner: Git, edited: list[str], untracked: set[str]) -> Files:
    """Bring the scratch index up to the disk. Returns stand-in ids for files that are not read."""
    vanished, present, unhashed = [], [], {}
    for path in edited:
        file = inner.folder / path
        if file.is_symlink() or (file / ".git").exists():
            present.append(path)
        elif not file.is_file() or any(p.is_symlink() for p in file.parents[: path.count("/")]):
            vanished.append(path)
        elif not os.access(file, os.R_OK):
            unhashed[path] = "unreadable"
        elif path in untracked and (size := file.stat().st_size) > UNTRACKED_LIMIT:
            unhashed[path] = f"size-{size}"
        else:
            present.append(path)
    if vanished:
        inner.run("update-index", "--force-remove", "-z", "--stdin", stdin=join_names(vanished))
    if present:
        flags = ("--info-only", "--add", "--remove", "--replace", "-z", "--stdin")
        inner.run("update-index", *flags, stdin=join_names(present))
    return unhashed
