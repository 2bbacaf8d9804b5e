"""The tests of one run of a check, from JUnit XML, and how two runs differ."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from passdown.base.errors import PassdownError
from passdown.base.redact import scrub
from passdown.base.sizes import MEGABYTE
from passdown.base.text import listing, one_line
from passdown.system.files import open_at_once

if TYPE_CHECKING:
    from junitparser import TestCase, TestSuite

SIZE_LIMIT = 64 * MEGABYTE
NESTING_LIMIT = 64
PART_LIMIT = 1_000_000  # elements and attributes, each of which costs memory
TAG_LIMIT = 8 * MEGABYTE


class Test(NamedTuple):
    group: str  # its module, class or suite
    name: str
    is_file: bool = False  # the row stands for a whole file, which could not be loaded

    def __str__(self) -> str:
        return one_line(scrub(f"{self.group}::{self.name}" if self.group else self.name), 160)


@dataclass
class Tests:
    """Counted, since some runners give two tests one name."""

    passed: Counter[Test] = field(default_factory=Counter)
    failed: Counter[Test] = field(default_factory=Counter)
    skipped: Counter[Test] = field(default_factory=Counter)  # expected failures too

    def __contains__(self, test: Test) -> bool:
        return test in self.passed or test in self.failed or test in self.skipped


def names(tests: Iterable[Test], limit: int = 5) -> str:
    return listing([str(test) for test in sorted(tests)], limit)


def newly_failing(before: Tests, after: Tests) -> set[Test]:
    """Those that the change is to answer for: they passed before, or are new."""
    now_loads = any(test.is_file and test not in after.failed for test in before.failed)
    moved = {test.name for test in before.passed if test not in after}
    failing = set()
    for test in after.failed - before.failed:
        # The tests of a file that could not be loaded were failing, under no names of their own.
        was_unloaded = now_loads and not test.is_file
        was_failing = was_unloaded or test in before.skipped
        if test in before.passed or test.name in moved or not was_failing:
            failing.add(test)
    return failing


def lost(before: Tests, after: Tests) -> set[Test]:
    """Those that ran before, and are now skipped or gone. One that kept its name has only moved."""
    ran_before = before.passed + before.failed
    ran_after = after.passed + after.failed
    arrivals = Counter(test.name for test in (ran_after - ran_before).elements())
    missing = set()
    for test in (ran_before - ran_after).elements():
        if arrivals[test.name] and test not in after.skipped:
            arrivals[test.name] -= 1
        elif not test.is_file or test in after.skipped:
            missing.add(test)
    return missing


def read_reports(files: Iterable[Path], folder: Path) -> Tests:
    """`folder` is where the tests ran: their names must not depend on it."""
    tests = Tests()
    for file in files:
        for suites, case in _cases(_parse(file), file.name):
            test = _name(suites, case, folder)
            if case.is_skipped:
                tests.skipped[test] += 1
            elif not case.is_passed:
                tests.failed[test] += 1
            elif not test.is_file:  # Node passes a file that holds no test
                tests.passed[test] += 1
    return tests


def _unreadable(name: str, why: str) -> PassdownError:
    return PassdownError(f"The test report {name} {why}.", "Have the check write plain JUnit XML.")


def _screen(data: bytes, name: str) -> None:
    """Refuse what would be costly to build into a tree, in a pass that builds nothing."""
    from xml.parsers import expat

    parts = 0

    def declared(*declaration: object) -> None:
        raise _unreadable(name, "declares a document type or entities")

    def opened(tag: str, attributes: dict[str, str]) -> None:
        nonlocal parts
        if not parts and tag not in ("testsuite", "testsuites"):
            raise _unreadable(name, "is not JUnit XML")
        parts += 1 + len(attributes)
        if parts > PART_LIMIT:
            raise _unreadable(name, f"has over {PART_LIMIT:,} elements and attributes")

    parser = expat.ParserCreate()
    parser.StartDoctypeDeclHandler = declared
    parser.StartElementHandler = opened
    try:
        for start in range(0, len(data), MEGABYTE):
            if start - parser.CurrentByteIndex > TAG_LIMIT:
                raise _unreadable(name, f"has a tag of over {TAG_LIMIT // MEGABYTE} MB")
            parser.Parse(data[start : start + MEGABYTE])
    except expat.ExpatError as error:
        raise _unreadable(name, f"cannot be read: {error}") from None


def _parse(file: Path) -> TestSuite:
    from junitparser import JUnitXml, JUnitXmlError, TestSuite

    try:
        with open(file, "rb", opener=open_at_once) as opened:
            if os.fstat(opened.fileno()).st_size > SIZE_LIMIT:
                raise _unreadable(file.name, f"is over the limit of {SIZE_LIMIT // MEGABYTE} MB")
            data = opened.read(SIZE_LIMIT) or b""
        _screen(data, file.name)
        # As a suite, since Node puts tests directly under the root.
        root: TestSuite = TestSuite.fromelem(JUnitXml.fromstring(data))
    except (OSError, SyntaxError, ValueError, LookupError, JUnitXmlError) as error:
        raise _unreadable(file.name, f"cannot be read: {one_line(str(error), 100)}") from None
    return root


def _cases(
    suite: TestSuite, report: str, path: tuple[str, ...] = ()
) -> Iterator[tuple[tuple[str, ...], TestCase]]:
    from junitparser import TestCase, TestSuite

    if len(path) > NESTING_LIMIT:
        raise _unreadable(report, f"nests suites over {NESTING_LIMIT} deep")
    for case in suite.iterchildren(TestCase):
        yield path, case
    for inner in suite.iterchildren(TestSuite):
        yield from _cases(inner, report, (*path, inner.name or ""))


def _name(suites: tuple[str, ...], case: TestCase, folder: Path) -> Test:
    name, group = case.name or "", case.classname or ""
    if group == "test":  # Node's for every test, whose suites say more
        group = " > ".join(suites)
    is_path = name.startswith(f"{folder}{os.sep}") or (
        not group and re.fullmatch(r"\S+\.[cm]?[jt]sx?", name)
    )
    not_collected = any(
        result.message in ("collection failure", "collection skipped") for result in case.result
    )
    if is_path or not_collected or (name == group and not case.is_passed):
        return Test("", name.removeprefix(f"{folder}{os.sep}"), is_file=True)
    return Test(group.replace(str(folder), "."), name.replace(str(folder), "."))
