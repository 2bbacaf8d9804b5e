"""A git revision's files, read without a checkout."""

from __future__ import annotations

import io
from pathlib import Path

from passdown.base.errors import PassdownError
from passdown.base.sizes import MEGABYTE
from passdown.base.text import one_line
from passdown.system.git import Git, split_names
from passdown.transfer.scratch import TREE_LIMIT, File, Tree

_KINDS = {"100755": "program", "120000": "link"}


class Revisions:
    """Those of one folder of a repository. A file that several of them share is held once."""

    def __init__(self, folder: Path) -> None:
        self.git = Git(folder)
        self._contents: dict[str, bytes] = {}

    def files(self, revision: str) -> Tree:
        commit = self.git.commit_id(revision)
        if commit is None:
            raise PassdownError(
                f"{self.git.folder} has no revision `{one_line(revision, 64)}`.",
                "Correct it, or fetch it. A shallow clone needs `git fetch --unshallow`.",
            )
        entries = {}
        total = 0
        for row in split_names(self.git.run("ls-tree", "-rzl", commit)):
            about, name = row.split("\t", 1)
            mode, kind, content, size = about.split()
            if kind == "blob" and not {"..", ".git"} & set(name.lower().split("/")):
                entries[name] = (content, _KINDS.get(mode, "file"))
                total += int(size)
        if total > TREE_LIMIT:
            raise PassdownError(
                f"The revision {commit[:12]} is larger than {TREE_LIMIT // MEGABYTE} MB.",
                "Give a folder of the repository as the workspace.",
            )
        self._read({content for content, _ in entries.values()} - self._contents.keys())
        return {name: File(self._contents[id_], kind) for name, (id_, kind) in entries.items()}

    def _read(self, ids: set[str]) -> None:
        asked = "".join(f"{id_}\n" for id_ in ids).encode()
        answer = io.BytesIO(self.git.run("cat-file", "--batch", stdin=asked))
        while header := answer.readline():
            id_, _, size = header.split()
            self._contents[id_.decode()] = answer.read(int(size))
            answer.readline()
