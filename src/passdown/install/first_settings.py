"""Guess a project's usual checks and design documents, and write its first settings."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from pathlib import Path

from passdown.base.errors import PassdownError
from passdown.store.layout import SETTINGS
from passdown.system.files import parse_json, read_text, write_atomic

_DESIGN_DOCS = (
    r"(?i)(design|architecture|tdd|technical[-_ ]design|risks?([-_ ]register)?)\.(md|rst)"
)
_PYTEST_FILES = ("pytest.ini", "conftest.py", "tests/conftest.py")
_PYTEST_STYLE = r"(?m)^((import|from) pytest\b|(async )?def test|class Test\w*:)"
_TESTS_READ = 50
# An absent key keeps the meaning that 0.1.0 gave it, so the better values must be written out.
ADVISED_POLICY = {"stale": "declared", "winddown": "due"}
UPGRADE_WARNING = "passdown 0.1.0 refuses these values, so every clone must upgrade."
# A key that is added later lands just above the first table, so no example's table precedes that.
_EXAMPLES = f"""
# goal = "What the project is working toward"
# constraints = ["Never edit a shipped migration"]   # only a person lifts these

[policy]
# {UPGRADE_WARNING}
stale = "declared"   # stop only for files under "## Artifacts"; or "artifacts", "any", "never"
winddown = "due"     # ask for a handoff only when one is due; or "session", "never"
# trail = false      # keep no record of requests and answers between handoffs

# [permissions]
# deny = ["write:migrations/**", "run:git push*"]

# [tools.files]
# version = "cat tools/VERSION"   # a session stops when this prints something else
"""


def _text(path: Path) -> str:
    try:
        return read_text(path).text
    except PassdownError:
        return ""


def _node_checks(root: Path) -> list[str]:
    try:
        scripts = dict(parse_json(_text(root / "package.json"), "package.json")["scripts"])
    except (PassdownError, KeyError, TypeError, ValueError):
        return []
    locks = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun"}
    runner = next((tool for lock, tool in locks.items() if (root / lock).exists()), "npm")
    return [
        f"{runner} run {name}"
        for name in ("lint", "typecheck", "test")
        if name in scripts and "no test specified" not in str(scripts[name])
    ]


def _python_checks(root: Path) -> list[str]:
    config = "".join(_text(root / name) for name in ("pyproject.toml", "setup.cfg", "tox.ini"))
    runner = "uv run " if (root / "uv.lock").exists() else ""
    checks = []
    if "[tool.ruff" in config or any(root.glob("*ruff.toml")):
        checks.append(f"{runner}ruff check .")
    tests = "\n".join(map(_text, sorted(root.glob("tests/test_*.py"))[:_TESTS_READ]))
    needs = "".join(map(_text, root.glob("*requirements*.txt")))
    if (
        "pytest" in config + needs
        or any((root / name).exists() for name in _PYTEST_FILES)
        or re.search(_PYTEST_STYLE, tests)
    ):
        checks.append(f"{runner}pytest -q")
    elif re.search(r"(?m)^(import|from) unittest\b", tests) and not (root / "manage.py").exists():
        python = "python" if runner or os.name == "nt" else "python3"
        start = "" if (root / "tests/__init__.py").exists() else " discover -s tests"
        checks.append(f"{runner}{python} -m unittest{start}")
    return checks


def usual_checks(root: Path) -> list[str]:
    """A Makefile's targets speak for the project; without them, each language's habit does."""
    targets = re.findall(r"(?m)^(lint|test|check)\s*:(?!=)", _text(root / "Makefile"))
    if "test" in targets or "check" in targets:
        return [f"make {target}" for target in dict.fromkeys(targets)]
    compiled = {"Cargo.toml": "cargo test", "go.mod": "go test ./...", "pom.xml": "mvn -q test"}
    others = [command for name, command in compiled.items() if (root / name).exists()]
    return _python_checks(root) + _node_checks(root) + others


def design_docs(root: Path) -> list[str]:
    files = [file for pattern in ("*", "doc/*", "docs/*") for file in sorted(root.glob(pattern))]
    return [f.relative_to(root).as_posix() for f in files if re.fullmatch(_DESIGN_DOCS, f.name)]


def policy_lines(keys: Iterable[str]) -> str:
    return " and ".join(f'{key} = "{ADVISED_POLICY[key]}"' for key in keys)


def write_first_settings(root: Path) -> bool:
    """Write passdown.toml unless there is one. Returns whether it did."""
    import tomlkit

    if (root / SETTINGS).exists():
        return False
    document = tomlkit.document()
    document.add(tomlkit.comment("Settings for passdown. Every key is optional."))
    for key, values, why in (
        ("read", design_docs(root), "named at every stand-up"),
        ("checks", usual_checks(root), "standard checks, for every task"),
    ):
        document.add(key, tomlkit.item(values).comment(why))
    write_atomic(root / SETTINGS, (document.as_string() + _EXAMPLES).encode())
    return True
