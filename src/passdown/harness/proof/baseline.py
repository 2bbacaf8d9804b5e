"""What the checks gave before each task. One task's "after" is the next one's "before"."""

from __future__ import annotations

from dataclasses import dataclass, field

from passdown.tasks.checks import Checked
from passdown.tasks.junit import Test

_STATES_KEPT = 12


@dataclass
class Baselines:
    # A scratch worktree lacks the user's untracked files, so it has results of its own.
    _by_content: dict[tuple[str, bool], dict[str, Checked]] = field(default_factory=dict)
    tests_of: dict[str, set[Test]] = field(default_factory=dict)  # each check's, when last passed

    def at(self, revision: str, *, in_worktree: bool) -> dict[str, Checked]:
        """By command, the results on that content, whichever commit holds it."""
        for old in list(self._by_content)[:-_STATES_KEPT]:
            self._by_content.pop(old, None)
        return self._by_content.setdefault((revision, in_worktree), {})
