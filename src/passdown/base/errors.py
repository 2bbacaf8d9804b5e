"""Expected failures. Each names its cause and the next step, and carries its exit code."""

from __future__ import annotations


class PassdownError(Exception):
    """Bad usage or unreadable input."""

    exit_code = 2

    def __init__(self, message: str, fix: str = "") -> None:
        super().__init__(message, fix)
        self.message = message
        self.fix = fix

    def __str__(self) -> str:
        return f"{self.message} {self.fix}".strip()


class Refused(PassdownError):
    """The input was understood and turned down."""

    exit_code = 1


class Stopped(PassdownError):
    """The state does not match the handoff, and no person has accepted that."""

    exit_code = 3


class NewerFormat(PassdownError):
    """A file comes from a later release."""


def require_known_format(what: str, found: object, known: int) -> None:
    """Refuse a stored format that is newer than this release, by name."""
    if isinstance(found, int) and found > known:
        raise NewerFormat(
            f"{what} has format version {found}, and this passdown reads up to version {known}.",
            "Upgrade passdown.",
        )
