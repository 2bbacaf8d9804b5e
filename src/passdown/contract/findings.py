"""What verification found, and the verdict that follows from it."""

from collections.abc import Iterable
from typing import Final, Literal, TypeAlias

from msgspec import Struct

Verdict: TypeAlias = Literal["ready", "changed", "stop"]
Cause: TypeAlias = Literal["missing_context", "tool_drift", "stale_state", "model_error"]
Level: TypeAlias = Literal["stop", "changed", "warning", "note"]

CAUSES: Final[tuple[Cause, ...]] = ("missing_context", "tool_drift", "stale_state", "model_error")
_LEVELS: Final = ("stop", "changed", "warning", "note")
ACCEPT: Final = "Review it, then a person runs `passdown accept`."


class Finding(Struct, frozen=True):
    """One difference between what was expected and what is there, and the step that clears it."""

    code: str
    subject: str
    expected: str
    found: str
    fix: str
    level: Level = "note"
    cause: Cause | None = None  # set when the level is "stop"
    tool: str = ""  # the declared tool whose schemas changed
    content: str = ""  # of a finding about a file, what the file holds now

    @property
    def key(self) -> str:
        """Names this exact state, so that accepting it covers no later change."""
        return f"{self.code}|{self.subject}|{self.content or self.found}"

    @property
    def is_about_a_file(self) -> bool:
        return self.code.startswith(("artifact_", "file_")) and self.level != "warning"

    @property
    def in_brief(self) -> str:
        if not self.is_about_a_file:
            return str(self)
        if self.content:
            return f"{self.subject} was {self.found}"
        how = self.code.partition("_")[2].replace("missing", "deleted")  # as 0.1.0 stored it
        return f"{self.subject} was {how} since the handoff"

    def __str__(self) -> str:
        if self.content or self.code == "handoff_behind":  # what was expected goes without saying
            return f"{self.subject}: {self.found}"
        return f"{self.subject}: expected {self.expected}, found {self.found}"


def stop(
    cause: Cause, code: str, subject: str, expected: str, found: str, fix: str = ACCEPT
) -> Finding:
    return Finding(code, subject, expected, found, fix, "stop", cause)


def moved(code: str, subject: str, expected: str, found: str) -> Finding:
    return Finding(code, subject, expected, found, "Nothing to clear; keep it in mind.", "changed")


def warning(code: str, subject: str, expected: str, found: str, fix: str) -> Finding:
    return Finding(code, subject, expected, found, fix, "warning")


def ranked(findings: Iterable[Finding]) -> list[Finding]:
    """Stops first, in the order of their causes."""
    return sorted(
        findings, key=lambda f: (_LEVELS.index(f.level), CAUSES.index(f.cause) if f.cause else 0)
    )


def stops(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.level == "stop"]


def verdict_of(findings: Iterable[Finding]) -> Verdict:
    levels = {finding.level for finding in findings}
    if "stop" in levels:
        return "stop"
    return "changed" if "changed" in levels else "ready"


def cause_of(findings: Iterable[Finding]) -> Cause | None:
    """The first broken invariant."""
    causes = {finding.cause for finding in findings}
    return next((cause for cause in CAUSES if cause in causes), None)
