"""Find the files that a handoff names, however loosely."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Collection
from pathlib import Path
from urllib.parse import unquote

from passdown.contract.fields import Item
from passdown.contract.globs import path_matches
from passdown.handoff.document import Handoff

_WORD = r"(?a)[\w@+~%./\\-]+"
_WIDE_WORD = r"[^\s`'\"“”‘’<>|*,;:=]+"  # keeps brackets and other scripts, as in app/[id]/é.tsx
_VOLATILE = r"(?i)\.(log|out|err|pid|tmp|db|sqlite3?|duckdb)$"


def _strings(value: object) -> list[str]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for item in value for text in _strings(item)]
    return [value] if isinstance(value, str) else []


def _clean(name: str) -> str:
    name = re.sub(r"(::|:\d|#).*", "", name.strip().replace("\\_", "_").replace("\\", "/"))
    return posixpath.normpath(name.rstrip(".!?。") or ".")


def _candidates(text: str) -> set[str]:
    text = re.sub(r"\b[a-z]{2,8}://(?!/)\S+", " ", text)  # a web address names no file of ours
    quoted = re.findall(r"`([^`\n]{1,300})`", text)
    linked = [unquote(link) for link in re.findall(r"\]\(<?([^)>\n]{1,300})", text)]
    spaced = re.findall(r"[\"“]([^\"”\n]{1,300}\.\w+)[\"”]", text)
    words = {*re.findall(_WORD, text), *re.findall(_WIDE_WORD, text)}
    words |= {word.strip("()[]_.") for word in words} | {word.lstrip("@") for word in words}
    # A bare lower-case word is prose, even if a script shares its name; Makefile is a file.
    pathlike = [
        word
        for word in words
        if len(word) <= 300
        and (re.search(r"[./\\]\w", word) or re.fullmatch(r"[A-Z]\w*file\.?|[A-Z_]{4,}\.?", word))
    ]
    return {_clean(name) for name in {*quoted, *linked, *spaced, *pathlike}} - {"."}


def _inside(root: Path, name: str) -> bool:
    if name.startswith(("/", "../")) or name == ".." or ".git" in name.split("/") or "\0" in name:
        return False
    return Path(os.path.realpath(root / name)).is_relative_to(root)


def _resolve(
    name: str, root: Path, beside: str, files: Collection[str], by_base: dict[str, list[str]]
) -> str | None:
    name = name.removeprefix(root.as_posix() + "/")
    for path in (name, posixpath.normpath(posixpath.join(beside, name))):
        if path in files or (os.path.isfile(root / path) and _inside(root, path)):
            return path
    namesakes = by_base.get(posixpath.basename(name), [])
    endings = [path for path in namesakes if path.endswith("/" + name)]
    if len(endings) == 1 and re.search(r"[./]|^[A-Z]\w*file$", name):
        return endings[0]
    # Written on another machine, or from the top of a monorepo: it runs through this folder.
    tails = [path for path in namesakes if f"/{name}".endswith(f"/{root.name}/{path}")]
    if name.startswith(("/", "~/")):
        tails += [path for path in namesakes if "/" in path and name.endswith("/" + path)]
    return max(tails, key=len, default=None)


def _declared(handoff: Handoff) -> set[str]:
    """The names that are listed as artifacts, which may be folders and globs too."""
    listed: list[Item] = []
    if not handoff.is_json and "artifacts" not in handoff.exact:
        # A folder under someone's "Key files" is a map of the project, and no claim on all of it.
        listed = [item for s in handoff.sections if s.concept == "artifacts" for item in s.items]
    elif isinstance(handoff.contract.artifacts, list):
        listed = handoff.contract.artifacts
    declared = set()
    for line in _strings(listed):
        declared |= {_clean(line), *_candidates(line)}
        if words := line.split():
            declared.add(_clean(words[0].strip("`,:")))
        folders = re.findall(r"([\w./-]+)/(?=\s|$|[,)])", line[:999])
        declared.update(map(_clean, folders))
    return declared - {"."}


def _mentioned(handoff: Handoff) -> set[str]:
    if handoff.is_json:
        return _candidates("\n".join(_strings(handoff.contract.to_json())))
    return _candidates(handoff.prose)


def _files_named(names: set[str], root: Path, beside: str, files: Collection[str]) -> set[str]:
    bases = {posixpath.basename(name) for name in names}
    by_base: dict[str, list[str]] = {}
    for path in files:
        if (base := path[path.rfind("/") + 1 :]) in bases:
            by_base.setdefault(base, []).append(path)
    resolved = (_resolve(name, root, beside, files, by_base) for name in names)
    return {path for path in resolved if path}


def _folders_and_globs(declared: set[str], root: Path, files: Collection[str]) -> set[str]:
    """Each folder, and the files that each glob matches."""
    found = set()
    for name in declared:
        folder = name.removesuffix("/**").removesuffix("/*")
        if os.path.isdir(root / folder) and _inside(root, folder):
            found.add(folder + "/")
        elif "*" in name and name.strip("*") and " " not in name:
            found.update(path for path in files if path_matches(name, path))
    return found


def file_names_in(text: str) -> list[str]:
    """The words of a text that could be a file's name or path."""
    return sorted(name for name in _candidates(text) if re.search(r"[./]\w", name))


def declared_artifacts(handoff: Handoff, root: Path, files: Collection[str]) -> set[str]:
    """Those under a heading that is exactly Artifacts, or in a contract's `artifacts`."""
    declared = _declared(handoff)
    if not declared:
        return set()
    found = _files_named(declared, root, posixpath.dirname(handoff.name), files)
    return found | _folders_and_globs(declared, root, files)


def named_artifacts(handoff: Handoff, root: Path, files: Collection[str]) -> list[str]:
    """Files named anywhere in the text, then the folders under Artifacts, each ending in `/`."""
    declared = _declared(handoff)
    beside = posixpath.dirname(handoff.name)
    found = _files_named(_mentioned(handoff) | declared, root, beside, files)
    # An ignored log or database changes whenever the program runs, so a mention claims nothing.
    found = {p for p in found if p in files or p in declared or not re.search(_VOLATILE, p)}
    found |= _folders_and_globs(declared, root, files)
    return sorted(path for path in found if path.isprintable())
