"""Path globs. The pre-tool hook loads this, so `fnmatch` and `re` load only when needed."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable


def _literal_prefix(pattern: str) -> str:
    ends = [at for at in map(pattern.find, "*?[") if at >= 0]
    return pattern[: min(ends)] if ends else pattern


def wildcard_match(pattern: str, text: str) -> bool:
    """Shell-style matching in which `*` crosses any character."""
    prefix = _literal_prefix(pattern)
    if pattern == text or not text.startswith(prefix):
        return pattern == text
    if not pattern[len(prefix) :].strip("*"):
        return prefix != pattern
    from fnmatch import fnmatchcase

    return fnmatchcase(text, pattern)


def path_matches(glob: str, path: str) -> bool:
    """Whether a project-relative path matches, or lies in a folder that does.

    `*` stays within a name and `**` crosses folders. A wildcard with no slash, such as
    `*.lock`, matches at any depth.
    """
    parts = [part for part in glob.split("/") if part not in ("", ".")]
    if "/" not in glob and _literal_prefix(glob) != glob:
        parts.insert(0, "**")
    names = path.split("/")
    reached = {0}
    for part in parts:
        if part == "**":
            reached = set(range(min(reached), len(names) + 1))
        else:
            reached = {n + 1 for n in reached if n < len(names) and wildcard_match(part, names[n])}
        if not reached:
            return False
    return True


def any_matches(globs: Iterable[str], path: str) -> bool:
    return any(path_matches(glob, path) for glob in globs)
