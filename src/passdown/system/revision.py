"""The content revision: a hash of what the files hold, whatever the commits around them."""

from __future__ import annotations

import contextlib
import errno
import hashlib
import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Callable, Collection, Mapping
from functools import partial
from itertools import compress
from operator import ne
from pathlib import Path
from typing import NamedTuple

from passdown.base.sizes import MEGABYTE
from passdown.system.git import Git, join_names, literal, split_names
from passdown.system.stamps import stamp
from passdown.system.stat_cache import UNREADABLE, StatCache

ALGORITHM = "tree-sha256"
UNTRACKED_LIMIT = 50 * MEGABYTE  # a larger untracked file is known by its size alone
_PATHSPECS = 40  # with more, listing the whole index again is quicker than matching each
_REREAD_LIMIT = 20 * MEGABYTE
_SMALL = 16 * 1024  # one such file is read as quickly as what was remembered of it
_ABSENT = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.EINVAL)
_UNMERGED = ("DD", "AU", "UD", "UA", "DU", "AA", "UU")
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


def blob_id(data: bytes, algorithm: str = "sha1") -> str:
    return hashlib.new(algorithm, b"blob %d\0" % len(data) + data).hexdigest()


def _direct_id(path: Path) -> str | None:
    """The id that git would give the file with LF line ends."""
    try:
        if path.is_symlink():
            return blob_id(os.fsencode(os.readlink(path)))
        if not path.is_file():
            return None
        if (size := path.stat().st_size) > UNTRACKED_LIMIT:
            with path.open("rb") as file:
                return hashlib.file_digest(
                    file, lambda: hashlib.sha1(b"blob %d\0" % size)
                ).hexdigest()
        data = path.read_bytes()
    except OSError:
        return UNREADABLE
    return blob_id(data if b"\0" in data[:8000] else data.replace(b"\r\n", b"\n"))


def _direct_ids(root: Path, paths: Collection[str], cache: StatCache, subject: str) -> Files:
    def read(unknown: list[str]) -> Files:
        return {path: id_ for path in unknown if (id_ := _direct_id(root / path))}

    stamps, unstamped, folder = {}, [], os.path.join(root, "")
    for path in paths:
        try:
            stamps[path] = stamp(os.lstat(folder + path))
        except OSError:
            unstamped.append(path)
    return cache.ids(subject, root, stamps, read) | read(unstamped)


def _ids_with_either_line_end(file: Path, algorithm: str) -> str:
    data = file.read_bytes()
    return " ".join(blob_id(form, algorithm) for form in (data, data.replace(b"\r\n", b"\n")))


class Snapshot:
    """The project's files at one moment, without passdown's own."""

    def __init__(
        self,
        root: Path,
        files: Files,
        untracked: Collection[str] = (),
        uncommitted: Collection[str] = (),
        git: Git | None = None,
        cache: StatCache | None = None,
        git_status: bytes = b"",
    ) -> None:
        self.root = root
        self.files = files  # tracked and untracked
        self.untracked = frozenset(untracked)
        self.uncommitted = frozenset(uncommitted)  # differs from HEAD; holds the untracked too
        self.git_status = git_status  # as git printed it
        self._git = git
        self._cache = cache
        self.whole_revision = ""  # of `files`, once something has had to work it out
        self._revision = ""
        self._tracked: Files | None = None

    @property
    def edited(self) -> frozenset[str]:
        """The tracked files that differ from HEAD."""
        return self.uncommitted - self.untracked

    @property
    def tracked(self) -> Files:
        if self._tracked is None:
            self._tracked = self.without(self.untracked)
        return self._tracked

    @property
    def revision(self) -> str:
        if not self.untracked:
            self.whole_revision = self.whole_revision or digest(self.files)
            return self.whole_revision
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
        if self._cache and self._stamp_if_large(path) is not None:
            return _direct_ids(self.root, [path], self._cache, f"direct {path}").get(path)
        return _direct_id(self.root / path)

    def _stamp_if_large(self, path: str) -> int | None:
        with contextlib.suppress(OSError, ValueError):
            if (status := os.lstat(self.root / path)).st_size > _SMALL:
                return stamp(status)
        return None

    def _unfiltered_ids(self, path: str, algorithm: str) -> list[str]:
        def read(_: list[str]) -> Files:
            return {path: _ids_with_either_line_end(self.root / path, algorithm)}

        if self._cache and (stamped := self._stamp_if_large(path)) is not None:
            ids = self._cache.ids(f"{algorithm} {path}", self.root, {path: stamped}, read)
        else:
            ids = read([path])
        return ids[path].split()

    def reread(self, path: str) -> str | None:
        """An artifact's id from the disk itself, since git overlooks some files and edits."""
        listed, file = self.files.get(path), self.root / path
        if listed is None or listed.startswith("size-"):
            return self.direct_id(path)
        if self._git is None or path in self.uncommitted or file.is_symlink() or file.is_dir():
            return listed
        if not file.is_file():
            return listed if self._git.is_sparse() else None
        if file.stat().st_size > _REREAD_LIMIT or not os.access(file, os.R_OK):
            return listed
        if listed in self._unfiltered_ids(path, "sha1" if len(listed) == 40 else "sha256"):
            return listed
        return self._git.content_id(path) or listed


def snapshot_folder(root: Path, own: OwnFiles, cache: StatCache) -> Snapshot:
    paths = []
    for folder, folders, names in os.walk(root):
        folders[:] = [name for name in folders if name not in DEBRIS]
        prefix = "".join(f"{name}/" for name in Path(folder).relative_to(root).parts)
        paths += [prefix + name for name in names if name not in DEBRIS]
    ours = set(own(paths))
    paths = sorted(path for path in paths if path not in ours)
    return Snapshot(root, _direct_ids(root, paths, cache, "folder"), cache=cache)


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


def _in_index(inner: Git, only: Collection[str] = ()) -> Files:
    listing = split_names(inner.run("ls-files", "-s", "-z", "--", *literal(*only)))
    width = listing[0].index("\t") if listing else 0
    return {row[width + 1 :]: row[7 : width - 2] for row in listing}


def _index_and_status(inner: Git, own: OwnFiles) -> tuple[Files, bytes]:
    pending = inner.start_status()
    try:
        files = _in_index(inner)
        for path in own(files):
            del files[path]
    finally:
        output = pending()
    return files, output


def _status_codes(output: bytes, prefix: str, own: OwnFiles) -> dict[str, str]:
    start = 3 + len(prefix)
    # A name that ends in a slash is a nested repository.
    status = {row[start:]: sys.intern(row[:2]) for row in split_names(output) if row[-1] != "/"}
    for path in own(status):
        del status[path]
    return status


def snapshot_repository(git: Git, own: OwnFiles, cache: StatCache) -> Snapshot:
    root = git.folder
    with tempfile.TemporaryDirectory(prefix="passdown-") as scratch:
        inner, prefix = scratch_git(git, scratch)
        files, output = _index_and_status(inner, own)
        status = _status_codes(output, prefix, own)
        edited = {path: code for path, code in status.items() if code[1] != " "}
        found = _look_at(root, edited)
        now = _ids_on_disk(inner, found, files, cache) | found.stand_ins
    for path in edited.keys() - now.keys():
        files.pop(path, None)
    files |= now
    for path in found.unstamped:
        if path in files and (root / path / ".git").exists():
            submodule = snapshot_repository(Git(root / path), own, cache)
            if submodule.edited:
                files[path] = blob_id((files[path] + submodule.revision).encode())
    untracked = [path for path in now if edited[path] == "??"]
    return Snapshot(root, files, untracked, status, git, cache, output)


class _Edited(NamedTuple):
    """The paths that differ from the index, by what is on the disk."""

    stamps: dict[str, int]  # plain files
    unstamped: list[str]  # links, submodules, conflicts and filtered files: git is always asked
    vanished: list[str]
    stand_ins: Files  # ids for files that are not read


def _look_at(root: Path, edited: Mapping[str, str]) -> _Edited:
    found, folder = _Edited({}, [], [], {}), os.path.join(root, "")
    for path, code in edited.items():
        try:
            status = os.lstat(folder + path)
        except OSError as error:
            if error.errno not in _ABSENT:
                raise
            found.vanished.append(path)
            continue
        if not stat.S_ISREG(status.st_mode):
            is_kept = stat.S_ISLNK(status.st_mode) or (root / path / ".git").exists()
            (found.unstamped if is_kept else found.vanished).append(path)
        elif code != "??" and _lies_behind_link(root, path):
            found.vanished.append(path)
        elif code == "??" and status.st_size > UNTRACKED_LIMIT:
            is_readable = os.access(folder + path, os.R_OK)
            found.stand_ins[path] = f"size-{status.st_size}" if is_readable else UNREADABLE
        elif code in _UNMERGED:
            found.unstamped.append(path)
        else:
            found.stamps[path] = stamp(status)
    return found


def _lies_behind_link(root: Path, path: str) -> bool:
    return any(folder.is_symlink() for folder in (root / path).parents[: path.count("/")])


def _ids_on_disk(inner: Git, found: _Edited, indexed: Files, cache: StatCache) -> Files:
    """What git would call each file, if it were added now."""
    if not (found.stamps or found.unstamped):
        return {}
    if found.vanished:  # first, or a deleted .gitattributes still counts
        stdin = join_names(found.vanished)
        inner.run("update-index", "--force-remove", "-z", "--stdin", stdin=stdin)
    if not found.stamps:
        return _stage(inner, found.unstamped)
    settings, attributes = inner.conversions(list(found.stamps))
    for path, given in attributes.items():
        # A filter is any program, and may answer otherwise tomorrow. That of LFS does not.
        if "\0filter=" in given and "\0filter=lfs\0" not in given:
            del found.stamps[path]
            found.unstamped.append(path)
    for path in found.stamps.keys() & indexed.keys():  # git keeps CRLF where the index has it
        attributes[path] = attributes.get(path, "") + indexed[path]
    stage = partial(_stage, inner)
    ids = cache.ids("edited", inner.folder, found.stamps, stage, settings, attributes)
    return ids | stage(found.unstamped)


def _stage(inner: Git, paths: list[str]) -> Files:
    """Add the paths to the scratch index, keeping none of their content, and give their ids."""
    ids, readable, folder = {}, [], os.path.join(inner.folder, "")
    for path in paths:
        file = folder + path
        if os.access(file, os.R_OK) or os.path.islink(file) or os.path.isdir(file):
            readable.append(path)
        elif os.path.exists(file):
            ids[path] = UNREADABLE
    if not readable:
        return ids
    flags = ("--info-only", "--add", "--remove", "--replace", "-z", "--stdin")
    inner.run("update-index", *flags, stdin=join_names(readable))
    staged = _in_index(inner, readable if len(readable) <= _PATHSPECS else ())
    return ids | {path: staged[path] for path in readable if path in staged}
