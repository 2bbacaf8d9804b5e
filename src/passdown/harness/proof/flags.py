"""What a person should know of a task's work, the gravest first."""

from __future__ import annotations

import re
from collections.abc import Iterator

from passdown.base.errors import PassdownError
from passdown.base.text import listing, plural, printable
from passdown.contract.globs import any_matches
from passdown.harness.proof.file_roles import configures_runner, files_of_tests, named_by
from passdown.harness.proof.prover import Prover
from passdown.harness.proof.screening import left_out
from passdown.harness.proof.undone import undone_commits
from passdown.harness.tree.workspace import Workspace
from passdown.sealing.commit_files import start_of
from passdown.system.files import parse_json, parse_toml
from passdown.system.git import split_names
from passdown.tasks.task import Proof
from passdown.verifier.since import author_of, subject_of

LARGE_FILES = 20
LARGE_LINES = 1000
_DEBRIS = (
    *("*.log", "*.orig", "*.rej", "*.bak", "*.tmp", "*.swp", "*~", "*.pid", "*.pyc", "*.old"),
    *("**/nohup.out", "**/.coverage", "**/scratch.*", "scratch_*.*", "**/tmp.*", "tmp_*.*"),
    *("./debug.*", "./debug_*.*", "./temp.*", "./temp_*.*", "./repro*.*", "./out.txt", "./tmp"),
)
_LOCK_FILES = ("*.lock", "*-lock.json", "*-lock.yaml", "**/go.sum")
_ASSERTION = r"(?i)\bassert|\bexpect\(|\.raises\(|\bt\.\w+\("
_PACKAGE_KEYS = ("scripts", "jest", "mocha", "vitest", "ava")
_TOOL_TABLES = ("pytest", "coverage", "mypy", "ruff", "tox")


def flags_for(workspace: Workspace, prover: Prover, proof: Proof, check: str) -> list[str]:
    return [printable(flag) for flag in _flags(workspace, prover, proof, check)]


def _flags(workspace: Workspace, prover: Prover, proof: Proof, check: str) -> Iterator[str]:
    work, settings = workspace.work, workspace.project.settings
    new = sorted(workspace.snapshot.untracked.intersection(work))
    edited = [path for path in work if path in workspace.snapshot.files and path not in new]
    if proof.lost:
        yield f"Tests removed or skipped: {listing(proof.lost, 5)}."
    changed = [path for path in work if _changes_the_runner(workspace, path)]
    scripts = [command for command in (check, *settings.checks) if _starts_a_script(command)]
    changed += sorted(named_by(scripts).intersection(edited).difference(changed))
    if changed:
        yield f"Runner configuration changed: {listing(changed)}."
    if weakened := [p for p in files_of_tests(edited, settings) if _drops_assertions(workspace, p)]:
        yield f"Assertions of old tests changed or removed: {listing(weakened)}."
    if undone := undone_commits(workspace):
        named = [f'{c.id[:7]} by {author_of(c)}, "{subject_of(c)}"' for c in undone]
        yield f"It undoes earlier work: {listing(named, 3)}."
    yield from prover.doubts
    files, lines = _size(workspace, new)
    if files > LARGE_FILES or lines > LARGE_LINES:
        yield f"An unusually large diff: {plural(files, 'file')}, {plural(lines, 'line')}."
    fixtures = files_of_tests(new, settings)
    if debris := [path for path in new if _matches(_DEBRIS, path) and path not in fixtures]:
        yield f"It may hold debris: {listing(debris)}."
    if local := left_out(workspace):
        yield f"Left out of the commit, since it may hold secrets: {listing(local)}."
    if prover.flakes:
        yield f"Flaky, since it both failed and passed: {listing(prover.flakes, 3)}."


def _matches(globs: tuple[str, ...], path: str) -> bool:
    return any_matches(globs, path)


def _starts_a_script(command: str) -> bool:
    return bool(re.match(r"(?:\./|(?:ba|z)?sh )", command))


def _versions(workspace: Workspace, path: str) -> tuple[str, str]:
    file = workspace.project.root / path
    before = workspace.git.file_at(workspace.claim.base, path) or b""
    return before.decode(errors="replace"), start_of(file) if file.is_file() else ""


def _changes_the_runner(workspace: Workspace, path: str) -> bool:
    if not configures_runner(path):
        return False
    before, after = _versions(workspace, path)
    try:
        return _runners_part(path, before) != _runners_part(path, after)
    except (PassdownError, AttributeError):
        return True


def _runners_part(path: str, text: str) -> object:
    """A new dependency or version in a project's manifest says nothing about its tests."""
    if path.endswith("package.json"):
        package = parse_json(text or "{}", path)
        return [package.get(key) for key in _PACKAGE_KEYS]
    if path.endswith("pyproject.toml"):
        tools = parse_toml(text, path).get("tool", {})
        return [tools.get(key) for key in _TOOL_TABLES]
    return text


def _drops_assertions(workspace: Workspace, path: str) -> bool:
    before, after = _versions(workspace, path)
    gone = {line.strip() for line in before.splitlines()}
    gone -= {line.strip() for line in after.splitlines()}
    return any(re.search(_ASSERTION, line) for line in gone if not line.startswith("import "))


def _size(workspace: Workspace, new: list[str]) -> tuple[int, int]:
    """Files and changed lines, leaving out lock files, which nobody reads."""
    root = workspace.project.root
    counted = {path for path in workspace.work if not _matches(_LOCK_FILES, path)}
    lines = 0
    for path in counted.intersection(new):
        if (root / path).is_file():
            lines += start_of(root / path).count("\n")
    if counted.difference(new):
        flags = ("--numstat", "-z", "--no-renames", "--relative", workspace.claim.base)
        for row in split_names(workspace.git.run("diff-index", *flags)):
            added, removed, path = row.split("\t", 2)
            if path in counted and added != "-":
                lines += int(added) + int(removed)
    return len(counted), lines
