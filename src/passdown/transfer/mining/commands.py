"""The command that runs some of a project's test files."""

from __future__ import annotations

import os
import re
from pathlib import Path

from passdown.harness.proof.file_roles import is_named_as_test
from passdown.install.first_settings import python_program
from passdown.settings import Settings
from passdown.system.processes import shell_words
from passdown.tasks.runners import package_scripts

SCRIPT_SUFFIXES = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx")
_SCRIPT_RUNNERS = {"vitest": "vitest run", "jest": "jest", "mocha": "mocha"}
RUNNERS = "pytest, vitest, Jest, Mocha or `node --test`"


def pytest_command(root: Path, settings: Settings) -> str:
    """As the project's own checks start it, if they do."""
    for check in settings.checks:
        if found := re.match(r"[^&|;]*?\bpytest(?!\S)", check):
            return f"{found[0]} -q"
    return f"{python_program(root, 'pytest')} -q"


def _script_command(root: Path, settings: Settings) -> str:
    scripts = package_scripts(root)
    commands = [text for name, text in scripts.items() if name.startswith("test")]
    said = "\n".join([*settings.checks, *commands])
    if found := re.search(r"\bnode\b[^&|;\n]* --test(?!\S)", said):
        return found[0]
    for program, command in _SCRIPT_RUNNERS.items():
        if re.search(rf"\b{program}\b", said):
            return os.path.join("node_modules", ".bin", command)
    return ""


def command_for(root: Path, settings: Settings, tests: list[str]) -> str:
    """Blank if no runner that we know takes these files. Helpers alone run every test."""
    python = [path for path in tests if path.endswith(".py")]
    scripts = [path for path in tests if path.endswith(SCRIPT_SUFFIXES)]
    if python:
        command = pytest_command(root, settings)
        files = list(filter(is_named_as_test, python))
    elif scripts and (command := _script_command(root, settings)):
        files = list(filter(is_named_as_test, scripts)) or scripts
    else:
        return ""
    files = [f"./{path}" if path.startswith("-") else path for path in files]
    return f"{command} {shell_words(files)}".rstrip()
