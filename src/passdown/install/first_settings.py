"""Guess a project's usual checks and design documents, and write its first settings."""

from __future__ import annotations

import os
import re
import shutil
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from passdown.base.errors import PassdownError
from passdown.store.layout import SETTINGS
from passdown.system.atomic import write_atomic
from passdown.system.files import parse_json, read_text
from passdown.system.git import Git

_DESIGN_DOCS = (
    r"(?i)(design|architecture|tdd|technical[-_ ]design|risks?([-_ ]register)?)\.(md|rst)"
)
_PYTEST_FILES = ("pytest.ini", "conftest.py", "tests/conftest.py")
_PYTEST_STYLE = r"(?m)^((import|from) pytest\b|(async )?def test|class Test\w*:)"
_TESTS_READ = 50
_NODE_LOCKS = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
}
_NODE_NEEDS = ("dependencies", "devDependencies", "optionalDependencies", "workspaces")
# npm's placeholder, a script that never ends, and one that rewrites files.
_NO_CHECK = r"no test specified|--(watch|watchAll|fix|write)(?![\w=-])"
_PYTHON_LOCKS = {"uv.lock": "uv", "poetry.lock": "poetry", "pdm.lock": "pdm", "Pipfile": "pipenv"}
_PYTHON_SETUPS = {
    "uv": "uv sync --inexact",
    "poetry": "poetry install",
    "pdm": "pdm install",
    "pipenv": "pipenv install --dev",
}
_OTHER_SETUPS = {"composer.json": "composer install"}
# An absent key keeps the meaning that 0.1.0 gave it, so the better values must be written out.
ADVISED_POLICY = {"stale": "declared", "winddown": "due"}
UPGRADE_WARNING = "These values need passdown 0.2.0: if a team has 0.1.0, every clone must upgrade."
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


def _package(root: Path) -> dict[str, Any]:
    try:
        return dict(parse_json(_text(root / "package.json"), "package.json"))
    except (PassdownError, TypeError, ValueError):
        return {}


def _node_manager(root: Path) -> str:
    declared = str(_package(root).get("packageManager")).partition("@")[0]
    if declared in _NODE_LOCKS.values():
        return declared
    return next((tool for lock, tool in _NODE_LOCKS.items() if (root / lock).exists()), "npm")


def _node_checks(root: Path) -> list[str]:
    scripts = _package(root).get("scripts")
    if not isinstance(scripts, dict):
        return []
    manager = _node_manager(root)
    return [
        f"{manager} run {name}"
        for name in ("lint", "typecheck", "test")
        if scripts.get(name) and not re.search(_NO_CHECK, str(scripts[name]))
    ]


def _node_setup(root: Path) -> str:
    package, manager = _package(root), _node_manager(root)
    if not any(package.get(key) for key in _NODE_NEEDS):
        return ""
    if manager != "npm":
        return f"{manager} install"
    # A lock file that git ignores is not in a worktree.
    locks = [lock for lock, tool in _NODE_LOCKS.items() if tool == manager]
    locked = any((root / lock).exists() and not _ignored(root, lock) for lock in locks)
    return "npm ci" if locked else "npm install --no-package-lock"


def _ignored(root: Path, name: str) -> bool:
    try:
        return Git(root).ignores(name)
    except PassdownError:  # git is not installed
        return False


def _python_manager(root: Path) -> str:
    for lock, tool in _PYTHON_LOCKS.items():
        if (root / lock).exists():
            return tool
    return "poetry" if "[tool.poetry" in _text(root / "pyproject.toml") else ""


def _own_venv(root: Path) -> str:
    return next((name for name in (".venv", "venv") if (root / name / "pyvenv.cfg").exists()), "")


def python_program(root: Path, name: str) -> str:
    """How to start a program of the project's environment, with none activated."""
    manager, venv = _python_manager(root), _own_venv(root)
    if manager and shutil.which(manager):
        return f"{manager} run {name}"
    programs = os.path.join(venv, "Scripts" if os.name == "nt" else "bin")
    if venv and shutil.which(name, path=root / programs):
        return os.path.join(programs, name)
    if manager and not venv:
        return f"{manager} run {name}"
    return "python3" if name == "python" and os.name != "nt" else name


def _uv_test_group(root: Path) -> str:
    """The flag for the extra or group that has pytest, which uv may not install unasked."""
    try:
        config = tomllib.loads(_text(root / "pyproject.toml"))
        groups = dict(config.get("dependency-groups", {}))
        extras = dict(config.get("project", {}).get("optional-dependencies", {}))
    except (AttributeError, TypeError, ValueError):
        return ""
    if "pytest" in str(groups.get("dev")):
        return ""
    for flag, lists in (("group", groups), ("extra", extras)):
        for name, needs in lists.items():
            if "pytest" in str(needs) and re.fullmatch(r"[\w.-]+", name):
                return f" --{flag} {name}"
    return ""


def _has_ruff(root: Path) -> bool:
    """Many projects configure it and leave its installation to pre-commit."""
    if not _python_manager(root) and not _own_venv(root):
        return True  # there is no telling
    locks = "".join(_text(root / name) for name in _PYTHON_LOCKS)
    installed = any(root.glob("*venv/*/ruff*")) or shutil.which("ruff")
    return bool(installed or re.search(r'(?m)^(name = "ruff"|ruff =)', locks))


def _python_setup(root: Path) -> str:
    manager, venv = _python_manager(root), _own_venv(root)
    if manager and (shutil.which(manager) or not venv):
        return _PYTHON_SETUPS[manager] + (_uv_test_group(root) if manager == "uv" else "")
    if not venv:
        return ""
    # Nothing says what was installed in it, so worktrees share it.
    if os.name == "nt":
        return f'if not exist {venv} mklink /J {venv} "%PASSDOWN_CHECKOUT%\\{venv}"'
    return f'test -e {venv} || ln -s "$PASSDOWN_CHECKOUT/{venv}" {venv}'


def usual_setup(root: Path) -> str:
    """What gives a fresh worktree the dependencies that git does not hold."""
    others = [command for name, command in _OTHER_SETUPS.items() if (root / name).exists()]
    return " && ".join(filter(None, [_python_setup(root), _node_setup(root), *others]))


def _python_checks(root: Path) -> list[str]:
    config = "".join(_text(root / name) for name in ("pyproject.toml", "setup.cfg", "tox.ini"))
    checks = []
    if ("[tool.ruff" in config or any(root.glob("*ruff.toml"))) and _has_ruff(root):
        checks.append(f"{python_program(root, 'ruff')} check .")
    tests = "\n".join(map(_text, sorted(root.glob("tests/test_*.py"))[:_TESTS_READ]))
    needs = "".join(map(_text, root.glob("*requirements*.txt")))
    if (
        "pytest" in config + needs
        or any((root / name).exists() for name in _PYTEST_FILES)
        or re.search(_PYTEST_STYLE, tests)
    ):
        checks.append(f"{python_program(root, 'pytest')} -q")
    elif re.search(r"(?m)^(import|from) unittest\b", tests) and not (root / "manage.py").exists():
        start = "" if (root / "tests/__init__.py").exists() else " discover -s tests"
        checks.append(f"{python_program(root, 'python')} -m unittest{start}")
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
    if setup := usual_setup(root):
        document.add("setup", tomlkit.item(setup).comment("prepares each worktree of `run --jobs`"))
    write_atomic(root / SETTINGS, (document.as_string() + _EXAMPLES).encode())
    return True
