"""Which files are tests, which configure their runner, and which does a check name."""

from __future__ import annotations

import re
from collections.abc import Iterable

from passdown.contract.globs import any_matches, path_matches
from passdown.settings import Settings

_TEST_NAMES = (
    *("test_*.*", "*_test.*", "*_tests.*", "*.test.*", "*.spec.*", "*_spec.*", "*.test-d.*"),
    *("**/test.*", "**/tests.*", "*Test.*", "*Tests.*"),
)
_TEST_FOLDERS = ("test", "tests", "__tests__", "spec", "testdata", "__snapshots__", "__mocks__")
_USUAL_TESTS = (*_TEST_NAMES, "**/conftest.py", *(f"**/{name}/**" for name in _TEST_FOLDERS))
_RUNNER_SETTINGS = (
    *("conftest.py", "pytest.ini", "pyproject.toml", "setup.cfg", "tox.ini", "noxfile.py"),
    *("package.json", "jest.config.*", "vitest.config.*", "playwright.config.*", ".mocharc*"),
    *("Makefile", "justfile", "Cargo.toml", "pom.xml", "build.gradle*", "phpunit.xml*", ".rspec"),
    *("*ruff.toml", "mypy.ini", "eslint.config.*", "sitecustomize.py"),
)


def files_of_tests(paths: Iterable[str], settings: Settings) -> list[str]:
    """Tests, and their fixtures and helpers."""
    globs = _USUAL_TESTS if settings.run.tests is None else settings.run.tests
    return [path for path in paths if any_matches(globs, path)]


def is_named_as_test(path: str) -> bool:
    return any_matches(_TEST_NAMES, path.rpartition("/")[2])


def configures_runner(path: str) -> bool:
    return any(path_matches(f"**/{glob}", path) for glob in _RUNNER_SETTINGS)


def named_by(commands: Iterable[str]) -> set[str]:
    words = [word for command in commands for word in re.findall(r"[\w./@+-]+", command)]
    return {word.removeprefix("./").rstrip("/") for word in words}


def bearing_on_checks(paths: Iterable[str], commands: Iterable[str]) -> list[str]:
    """The changed files that a check names, or that configure a test runner."""
    named = named_by(commands)
    return [
        path
        for path in paths
        if configures_runner(path)
        or any(path == name or path.startswith(name + "/") for name in named)
    ]
