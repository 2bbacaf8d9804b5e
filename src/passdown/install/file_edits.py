"""Changes to a project's files, all worked out before the first is written."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct

from passdown.base.errors import PassdownError
from passdown.base.sizes import MEGABYTE
from passdown.install import texts
from passdown.install.hookfile import Vacant
from passdown.sealing.commit_files import uncommitted_under
from passdown.store.layout import INSTALL_LEDGER, find_worktree
from passdown.store.store import Store
from passdown.system.atomic import write_atomic
from passdown.system.files import read_text
from passdown.system.git import Git


class Ledger(Struct):
    """What was there but empty before `init`, which `uninstall` would otherwise tidy away."""

    containers: dict[str, Vacant] = {}
    paths: list[str] = []


def read_exact(path: Path) -> str | None:
    """A file's text with its BOM, line ends and stray bytes, so that it is written back as is."""
    if not path.exists():
        return None
    if read_text(path, 8 * MEGABYTE, guess=True).encoding.startswith(("utf_16", "utf_32")):
        raise PassdownError(f"{path} is not saved as UTF-8.", "Save it as UTF-8 and try again.")
    return path.read_bytes().decode(errors="surrogateescape")


def _write(path: Path, text: str) -> None:
    write_atomic(path, text.encode(errors="surrogateescape"))


class FileEdits:
    _ledger_name = INSTALL_LEDGER

    def __init__(self, root: Path, ledger_folder: Path | None = None) -> None:
        self.root = root
        self._store = Store(root, ledger_folder)
        self.ledger = self._store.read(self._ledger_name, Ledger) or Ledger()
        self.git = Git(root) if not ledger_folder and find_worktree(str(root)) else None
        self._changes: dict[str, str | None] = {}
        self._patterns: set[str] = set()
        if self.git:
            common = self.git.common_folder()
            self._exclude = common / "info" / "exclude"
            self._prefix = self.git.prefix()
            # Worktrees and projects share one exclude file, so each has a block of its own.
            owner = Path(os.path.relpath(self._store.folder.resolve(), common)).as_posix()
            self._markers = (f"# begin {owner}", f"# end {owner}")
            listed = texts.block(read_exact(self._exclude), self._markers)
            self._patterns = set((listed or "").splitlines())

    def within_project(self, name: str) -> bool:
        """False for what a link leads out of the project, and for the user's own settings."""
        home = os.path.realpath(os.path.expanduser("~"))
        return str(self.root) != home and self._real(name).is_relative_to(self.root)

    def _real(self, name: str) -> Path:
        return Path(os.path.realpath(self.root / name))

    def _git_name(self, name: str) -> str:
        return self._real(name).relative_to(self.root).as_posix()

    def read(self, name: str) -> str | None:
        """The file as the plan so far would leave it."""
        return self._changes[name] if name in self._changes else read_exact(self.root / name)

    def put(self, name: str, text: str | None) -> None:
        """None deletes the file."""
        self._changes.pop(name, None)
        if text != self.read(name):
            self._changes[name] = text

    def vacant(self, name: str) -> Vacant:
        return self.ledger.containers.setdefault(name, {})

    def tracked(self, name: str) -> bool:
        pathspec = f":(literal){self._git_name(name)}"
        return bool(self.git and self.git.run("ls-files", "-z", "--", pathspec))

    def ignored(self, name: str) -> bool:
        return self.git is not None and self.git.ignores(self._git_name(name))

    def committed(self, name: str) -> bytes:
        return (self.git.file_at("HEAD", self._git_name(name)) if self.git else None) or b""

    def uncommitted(self, names: Iterable[str]) -> list[str]:
        """Those with changes that git sees, each under the name that any link leads to."""
        paths = [self._git_name(name) for name in names if self.within_project(name)]
        if not (self.git and paths):
            return []
        changed = uncommitted_under(self.git, paths)
        return [path for path in dict.fromkeys(paths) if path in changed]

    def hide(self, name: str, hidden: bool) -> None:
        """Keep a file out of git in this clone, or stop doing so."""
        if self.git:
            pattern = "/" + re.sub(r"[\\*?\[]", r"\\\g<0>", self._prefix + self._git_name(name))
            if hidden:
                self._patterns.add(pattern)
            else:
                self._patterns.discard(pattern)

    def apply(self, *, remember: bool = True) -> dict[str, str]:
        """Write it all. Returns what became of each file that changed."""
        self._note_empty_paths()
        if self._patterns:
            self._write_exclude()  # first, so that git never sees a personal file
        outcome = {}
        for name, text in self._changes.items():
            path = self._real(name)
            if text is None:
                path.unlink(missing_ok=True)
                self._prune(path)
                self.ledger.containers.pop(name, None)
                outcome[name] = "removed"
            else:
                outcome[name] = "updated" if path.exists() else "created"
                _write(path, text)
        self._write_exclude()
        if remember:
            self._save_ledger()
        return outcome

    def _note_empty_paths(self) -> None:
        for name, text in self._changes.items():
            if not text:
                continue
            file = self._real(name)
            path = next(each for each in (file, *file.parents) if each.exists())
            empty = not any(path.iterdir()) if path.is_dir() else not path.stat().st_size
            relative = path.relative_to(self.root).as_posix()
            if empty and relative not in self.ledger.paths:
                self.ledger.paths.append(relative)

    def _prune(self, path: Path) -> None:
        for folder in path.relative_to(self.root).parents[:-1]:
            if folder.as_posix() in self.ledger.paths or any((self.root / folder).iterdir()):
                return
            if self.root / folder == Path.home().resolve():
                return
            (self.root / folder).rmdir()

    def _write_exclude(self) -> None:
        if not self.git:
            return
        before = read_exact(self._exclude) or ""
        body = "".join(f"{pattern}\n" for pattern in sorted(self._patterns))
        if body:
            after = texts.with_block(before, self._markers, body)
        else:
            after = texts.without_block(before, self._markers)
        if after != before:
            _write(self._exclude, after)

    def _save_ledger(self) -> None:
        self.ledger.containers = {name: v for name, v in self.ledger.containers.items() if v}
        if self.ledger != Ledger():
            self._store.write(self._ledger_name, self.ledger)
        else:
            self.forget()

    def forget(self) -> None:
        if (self._store.folder / self._ledger_name).is_file():
            (self._store.folder / self._ledger_name).unlink()


class UserEdits(FileEdits):
    """Files are named by their full paths. Links are followed, as into a folder of dotfiles."""

    _ledger_name = "passdown-install.json"

    def __init__(self, host_folder: Path) -> None:
        super().__init__(Path(host_folder.resolve().anchor), host_folder)
