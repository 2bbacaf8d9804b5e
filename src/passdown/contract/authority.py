"""What a session may do. Combining two authorities can only narrow.

The pre-tool hook loads this module, so it imports nothing.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

EVERYTHING = ("network", "run", "tool:*", "write")
RULE_FORMS = "write[:GLOB], run[:PATTERN], network or tool:NAME"


def split_rule(rule: str) -> tuple[str, str]:
    """The kind of a rule and its pattern, which is blank when the rule covers its whole kind."""
    kind, _, pattern = rule.partition(":")
    return kind, "" if pattern in ("*", "**") else pattern


def is_rule(text: str) -> bool:
    kind, colon, pattern = text.partition(":")
    if not colon:
        return kind in ("write", "run", "network")
    return kind in ("write", "run", "tool") and bool(pattern) and not pattern[0].isspace()


def covers(wide: str, narrow: str) -> bool:
    """Whether `wide` surely matches all that `narrow` does."""
    (kind, pattern), (other_kind, other) = split_rule(wide), split_rule(narrow)
    if kind != other_kind:
        return False
    if not pattern or pattern == other:
        return True
    stem = pattern.rstrip("*")
    if kind == "write" and stem != pattern and "/" not in stem:
        return False  # such a glob matches names at any depth, so it is no prefix
    if stem == pattern:
        stem = pattern.rstrip("/") + {"write": "/", "run": " "}.get(kind, "\0")
    return other.startswith(stem)


def _may_overlap(one: str, other: str) -> bool:
    """False only when no action can match both rules."""
    (kind, first), (other_kind, second) = split_rule(one), split_rule(other)
    if kind != other_kind:
        return False
    if kind == "write" and any("/" not in p and set(p) & set("*?[") for p in (first, second)):
        return True
    for a, b in zip(first.removeprefix("./"), second.removeprefix("./"), strict=False):
        if a in "*?[" or b in "*?[":
            break
        if a != b:
            return False
    return True


def _covered(rule: str, rules: Iterable[str]) -> bool:
    return any(covers(wide, rule) for wide in rules)


class Authority:
    """An action is permitted when every allow list has a rule for it and no deny rule does.

    With no allow list everything is allowed; an empty list leaves only reading.
    """

    __slots__ = ("allow", "deny")

    def __init__(self, allow: Iterable[Iterable[str]] = (), deny: Iterable[str] = ()) -> None:
        lists = {tuple(sorted(set(rules))) for rules in allow}
        lists = {rules for rules in lists if not all(_covered(r, rules) for r in EVERYTHING)}
        self.allow: tuple[tuple[str, ...], ...] = ((),) if () in lists else tuple(sorted(lists))
        self.deny: tuple[str, ...] = tuple(sorted(set(deny)))

    @classmethod
    def reading_only(cls) -> Authority:
        return cls([()])

    @property
    def read_only(self) -> bool:
        return self.allow == ((),)

    def __and__(self, other: Authority) -> Authority:
        return Authority(self.allow + other.allow, self.deny + other.deny)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Authority) and (self.allow, self.deny) == (other.allow, other.deny)

    def __hash__(self) -> int:
        return hash((self.allow, self.deny))

    def __repr__(self) -> str:
        return f"Authority(allow={self.allow!r}, deny={self.deny!r})"

    def holds(self, rule: str) -> bool:
        """Whether the rule is allowed as a whole, leaving aside denials of a part of it."""
        return all(_covered(rule, rules) for rules in self.allow) and not _covered(rule, self.deny)

    def rules(self) -> list[str]:
        """The allow lists as one flat list, which errs on the narrow side."""
        candidates = {rule for rules in self.allow for rule in rules} if self.allow else EVERYTHING
        return sorted(rule for rule in candidates if self.holds(rule))

    def gains_over(self, earlier: Authority) -> list[str]:
        """The rules that this authority grants and `earlier` did not."""
        mine = self.rules()
        gains = [rule for rule in mine if not earlier.holds(rule)]
        for denied in earlier.deny:
            reachable = any(_may_overlap(rule, denied) for rule in mine)
            if reachable and not _covered(denied, self.deny):
                gains.append(denied)
        return sorted(set(gains))

    def describe(self) -> str:
        if self.read_only:
            return "read-only"
        parts = ["only " + ", ".join(rules) for rules in self.allow] or ["read-write"]
        if self.deny:
            parts.append("never " + ", ".join(self.deny))
        return "; ".join(parts)
