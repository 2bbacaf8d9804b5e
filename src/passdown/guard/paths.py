"""Where a path leads, and which globs it touches.

Globs are imported on demand, since most sessions have no rule with one.
"""

from __future__ import annotations

import os
import stat

from passdown.hosts.table import HOOK_FILES

MAX_PATH = 4096  # characters; no file system takes a longer one
MAX_LISTED = 2000  # folder entries looked at for one shell glob

_SINKS = (
    "/dev/null",
    "/dev/zero",
    "/dev/stdout",
    "/dev/stderr",
    "/dev/tty",
    "/dev/fd/1",
    "/dev/fd/2",
)


def is_sink(path: str) -> bool:
    """Whether writing there changes no file."""
    return path in _SINKS or (os.name == "nt" and path.lower() == "nul")


def absolute(path: str, cwd: str) -> str:
    """`..` is left in, since where it leads depends on the links before it."""
    if path.startswith("~") and "\0" not in path:
        path = os.path.expanduser(path)
    if os.name == "nt" and path[:1] == "/" and path[1:2].isalpha() and path[2:3] in ("", "/"):
        path = f"{path[1]}:/{path[3:]}"  # Git Bash spells C:/ as /c/
    return os.path.join(cwd, path)


def spellings(path: str, root: str, *, follow: bool = True) -> list[str]:
    """An absolute path as named and where it leads: from the root if inside, else absolute."""
    path = path[:MAX_PATH].partition("\0")[0]
    named = os.path.normpath(path)
    folder, name = os.path.split(path)
    try:
        real = [os.path.normpath(os.path.join(os.path.realpath(folder), name))]
        if follow and may_be_linked(folder, name):
            real.append(os.path.realpath(path))
    except (OSError, ValueError):
        real = []
    found = [from_root(each, root) for each in real]
    given = from_root(named, root)
    # The root itself is often reached through a link, as /tmp is on macOS.
    if not (found and is_outside(given) and not is_outside(found[0])):
        found.insert(0, given)
    return list(dict.fromkeys(found))


def may_be_linked(folder: str, name: str) -> bool:
    """Whether a link may lie on the way down from the folder. Much cheaper than resolving it."""
    if os.name == "nt":  # junctions and short names are not links, but lead elsewhere too
        return True
    for part in name.split("/"):
        folder = f"{folder}/{part}"
        try:
            if stat.S_ISLNK(os.lstat(folder).st_mode):
                return True
        except (OSError, ValueError):
            break
    return False


def slashed(path: str) -> str:
    return path.replace(os.sep, "/").removeprefix("//?/")


def from_root(path: str, root: str) -> str:
    path, top = slashed(path), slashed(root).rstrip("/")
    head, rest = path[: len(top)], path[len(top) :]
    if rest[:1] in ("", "/") and (head == top or _same_but_for_case(head, top)):
        return rest[1:] or "."
    return path


def _same_but_for_case(one: str, other: str) -> bool:
    try:
        return one.casefold() == other.casefold() and os.path.samefile(one, other)
    except (OSError, ValueError):
        return False


def is_outside(name: str) -> bool:
    return name.startswith("/") or name[1:3] == ":/"


def in_full(name: str, root: str) -> str:
    if is_outside(name):
        return name
    return slashed(root) if name == "." else f"{slashed(root).rstrip('/')}/{name}"


def folded(path: str) -> str:
    """One spelling for all that macOS or Windows take for the same file."""
    names = path.casefold().replace("\\", "/").removesuffix("::$data").split("/")
    return "/".join(name.rstrip(". ") or name for name in names)


def has_wildcard(text: str) -> bool:
    return "*" in text or "?" in text or "[" in text


def _shell_match(pattern: str, name: str) -> bool:
    from passdown.contract.globs import wildcard_match

    return wildcard_match(pattern, name) and (pattern[:1] == "." or name[:1] != ".")


def expand(path: str) -> list[str]:
    """The files that an absolute shell glob names now."""
    top, *parts = slashed(path).split("/")
    found, budget = [top], MAX_LISTED
    for part in parts:
        if not has_wildcard(part):
            found = [f"{folder}/{part}" for folder in found]
            continue
        folders, found = found, []
        for folder in folders:
            try:
                names = sorted(os.listdir(folder + "/"))[:budget] if budget else []
            except (OSError, ValueError):
                continue
            budget -= len(names)
            found += [f"{folder}/{name}" for name in names if _shell_match(part, name)]
    return [each for each in found if os.path.lexists(each)]


def matches(glob: str, name: str, root: str) -> bool:
    """Whether a rule's glob covers the path. Only `/...` and `~/...` reach out of the project."""
    from passdown.contract.globs import path_matches

    if not is_outside(name) and path_matches(glob, name):
        return True
    glob = slashed(os.path.expanduser(glob))
    return is_outside(glob) and path_matches(glob, in_full(name, root).lstrip("/"))


def reaches(glob: str, path: str, *, wild: bool, parent: bool) -> bool:
    """Whether a path leads into the glob as a shell glob (`wild`), or holds it (`parent`)."""
    from passdown.contract.globs import wildcard_match

    parts = [part for part in glob.split("/") if part not in ("", ".")]
    names = [name for name in path.split("/") if name not in ("", ".")]
    for at, part in enumerate(parts):
        if at == len(names):
            return parent
        if part == "**":
            return at == len(parts) - 1
        name = names[at]
        by_shell = wild and not has_wildcard(part) and _shell_match(name, part)
        if not (by_shell or wildcard_match(part, name)):
            return False
    return True


def persons_files(root: str, stores: list[str]) -> list[str]:
    """The absolute, folded paths of what only a person may change."""
    home = os.path.expanduser("~")
    files = _and_targets(root, root, ["passdown.toml", ".passdown", *HOOK_FILES])
    files += _and_targets(home, os.path.realpath(home), HOOK_FILES)
    for store in filter(None, stores):
        files.append(folded(slashed(store)))
        from_top = store.removeprefix(f"{root}/")
        if from_top == store or may_be_linked(root, from_top):
            files.append(folded(slashed(os.path.realpath(store))))
        # For a linked worktree, the main checkout's store says which commands a person has seen.
        common, linked, below = slashed(store).rpartition("/worktrees/")
        if linked and (within := below.partition("/")[2]).startswith("passdown"):
            files.append(folded(f"{common}/{within}"))
    return files


def _is_there(path: str) -> bool:
    """Like `lexists`, without the cost of an exception for each absent file."""
    if os.access in os.supports_follow_symlinks and "\0" not in path:
        return os.access(path, os.F_OK, follow_symlinks=False)
    return os.path.lexists(path)


def _and_targets(top: str, real_top: str, names: list[str]) -> list[str]:
    """The files as named and where they lead, since dotfiles are often links."""
    tops = {folded(slashed(each)).rstrip("/") for each in (top, real_top)}
    files = [f"{each}/{name.casefold()}" for each in tops for name in names]
    is_there: dict[str, bool] = {}  # many share a host's folder, and most of those are absent
    for name in names:
        first = name.partition("/")[0]
        if first not in is_there:
            is_there[first] = _is_there(f"{real_top}/{first}")
        if is_there[first] and may_be_linked(real_top, name):
            target = os.path.realpath(os.path.join(real_top, name))
            files.append(folded(slashed(target)))
    return files
