"""How to ask the test runner behind a check for JUnit XML, and to go on past failures."""

from __future__ import annotations

import functools
import os
import re
import shlex
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from passdown.base.errors import PassdownError
from passdown.system.files import parse_json, read_text
from passdown.system.processes import shell_words

_PACKAGE_MANAGERS = ("npm", "pnpm", "yarn")
_LAUNCHERS = ("-m", "run", "exec", "npx", "pnpm", "yarn")  # the word after one is a program
_NODE_WITH_JUNIT = (20, 8)
_SCRIPT_DEPTH = 4
_GO_ON_PLUGIN = "def pytest_configure(config):\n    config.option.maxfail = 0\n"


class CountingRun(NamedTuple):
    command: str
    env: dict[str, str]


def with_report(command: str, folder: Path, report: Path) -> CountingRun:
    """The same check, which also writes `report` if it runs a test runner that we know."""
    if {"--co", "--collect-only"} & set(command.split()):  # it means to run no test
        return CountingRun(command, {})
    # Through the environment, pytest is reached behind make, a script or a pipe as well.
    pytest_flags = ["--maxfail=0", "--continue-on-collection-errors", f"--junitxml={report}"]
    env = _extended("PYTEST_ADDOPTS", shlex.join(pytest_flags))
    scripts = package_scripts(folder)
    if node_flags := _node_flags(_with_scripts(command, scripts), report):
        env |= _extended("NODE_OPTIONS", node_flags)

    words = _last_words(command)
    if _starts(words, "pytest", "py.test") and "--" not in words:
        return CountingRun(_append(command, pytest_flags), env)  # the last of a flag wins
    vitest_flags = ["--reporter=default", "--reporter=junit", f"--outputFile.junit={report}"]
    if _starts(words, "vitest"):
        return CountingRun(_append(command, vitest_flags), env)
    if _starts(_last_words(scripts.get(_script_name(words), "")), "vitest"):
        if words[0] == "npm" and "--" not in words:
            vitest_flags.insert(0, "--")
        return CountingRun(_append(command, vitest_flags), env)
    return CountingRun(command, env)


def stopped_early(output: str) -> bool:
    """pytest's report does not say so, but its last lines do."""
    banner = r"(?m)^!+ (?:stopping after|\S*Interrupt|\S*\bExit\b).* !+$"
    return bool(re.search(banner, output[-600:].replace("\r", "")))


def past_failures(folder: Path, env: Mapping[str, str]) -> dict[str, str]:
    """Variables that overrule a `-x` given to pytest in a script, by a plugin left in `folder`."""
    (folder / "passdown_go_on.py").write_text(_GO_ON_PLUGIN, encoding="utf-8")
    given = {**os.environ, **env}
    paths = [given.get("PYTHONPATH"), str(folder)]
    plugins = [given.get("PYTEST_PLUGINS"), "passdown_go_on"]
    return {
        "PYTHONPATH": os.pathsep.join(filter(None, paths)),
        "PYTEST_PLUGINS": ",".join(filter(None, plugins)),
    }


def python_path(folders: Iterable[Path], env: Mapping[str, str]) -> dict[str, str]:
    """The variable that puts these folders before any that an install has added."""
    earlier = env.get("PYTHONPATH", os.environ.get("PYTHONPATH", ""))
    return {"PYTHONPATH": os.pathsep.join(filter(None, [*map(str, folders), earlier]))}


def _extended(variable: str, flags: str) -> dict[str, str]:
    return {variable: f"{os.environ.get(variable, '')} {flags}".strip()}


def _append(command: str, flags: list[str]) -> str:
    return f"{command.rstrip()} {shell_words(flags)}"


def _simple_commands(text: str) -> list[list[str]]:
    lexer = shlex.shlex(text.replace("\n", " ; "), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    lexer.commenters = ""
    commands: list[list[str]] = [[]]
    try:
        for word in lexer:
            if word in ("&&", "||", ";", "|", "&", ")"):
                commands.append([])
            else:
                commands[-1].append(word)
    except ValueError:  # an open quote, which the shell will name
        return [[]]
    return commands


def _last_words(text: str) -> list[str]:
    """Those of the command that added words would go to. None after a comment."""
    words = _simple_commands(text.strip())[-1]
    return [] if any(word.startswith("#") for word in words) else words


def _starts(words: list[str], *programs: str) -> bool:
    for earlier, word in zip(["=", *words], words, strict=False):
        if Path(word).name.removesuffix(".exe") in programs:
            return "=" in earlier or earlier in _LAUNCHERS
    return False


def package_scripts(folder: Path) -> dict[str, str]:
    if not (folder / "package.json").is_file():
        return {}
    try:
        package = parse_json(read_text(folder / "package.json").text, "package.json")
    except PassdownError:  # the package manager will say what is wrong with it
        return {}
    scripts = package.get("scripts") if isinstance(package, dict) else None
    if not isinstance(scripts, dict):
        return {}
    return {name: text for name, text in scripts.items() if isinstance(text, str)}


def _script_name(words: list[str]) -> str:
    if not words or words[0] not in _PACKAGE_MANAGERS:
        return ""
    rest = [w for w in words[1:] if w not in ("run", "run-script") and not w.startswith("-")]
    name = rest[0] if rest else ""
    return "test" if name == "t" else name


def _with_scripts(text: str, scripts: dict[str, str], depth: int = 0) -> list[list[str]]:
    """Its simple commands, and those of the package's scripts that they start."""
    commands = _simple_commands(text)
    if depth < _SCRIPT_DEPTH:
        for name in {_script_name(words) for words in commands} & scripts.keys():
            commands += _with_scripts(scripts[name], scripts, depth + 1)
    return commands


def _node_flags(commands: list[list[str]], report: Path) -> str:
    """For Node's own runner, which wants as many destinations as reporters."""
    words = next((words for words in commands if "--test" in words), None)
    if words is None or _node_version() < _NODE_WITH_JUNIT:
        return ""
    given = {word.partition("=")[0] for word in words}
    flags = ["--test-reporter=junit", f'--test-reporter-destination="{report.as_posix()}"']
    if "--test-reporter" not in given:
        flags.append("--test-reporter=spec")
    if "--test-reporter-destination" not in given:
        flags.append("--test-reporter-destination=stdout")
    return " ".join(flags)


@functools.cache
def _node_version() -> tuple[int, ...]:
    try:
        said = subprocess.run(["node", "--version"], capture_output=True, timeout=30).stdout
    except (OSError, subprocess.TimeoutExpired):
        return ()
    return tuple(map(int, re.findall(rb"\d+", said)[:2]))
