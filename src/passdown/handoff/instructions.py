"""The one text that describes a handoff, for every agent that is asked to write one."""

from __future__ import annotations

from collections.abc import Sequence

from passdown.base.text import one_line, plural
from passdown.contract.entries import Entry

HOW_TO_WRITE = """\
Write for a reader who has seen none of this session. Let the length follow the work: a few lines \
for a small fix, and at most 400 words. Use these headings:
- `## Current status`: what works, what does not, and what is not committed.
- `## What happened this session`: what changed, naming the files. Start each approach that \
should not be tried again with "Failed:", and say why.
- `## Next session should`: the one next step, or what the work is waiting for.
- `## Constraints and risks`: a constraint is a lasting rule, such as one that the person gave, \
and never the state of things. It stays in force even if you leave it out, so keep its wording. \
Start each risk with "Risk:".
Only where they apply:
- `## Decisions`: what was settled, and why.
- `## Artifacts`: the few inputs whose change would make the next step unsafe. A change to one \
stops the next session, so do not list the files that you worked on.
- `## No longer true`: `- ID: the reason`, for each entry in force that has ended or that you \
have put in other words."""
_IN_FORCE_BYTES = 3000


def rewrite_request(handoff: str) -> str:
    return (
        f"Replace the whole text of {handoff}, any seal at its end included; never append to it."
        f" {HOW_TO_WRITE}"
    )


def what_is_in_force(entries: Sequence[Entry]) -> str:
    """The ids that `## No longer true` needs, constraints first."""
    current = [entry for entry in entries if not entry.history]
    current.sort(key=lambda entry: entry.kind != "constraint")
    lines: list[str] = []
    room = _IN_FORCE_BYTES
    for entry in current:
        whose = " (the person's: only they end it)" if entry.is_persons else ""
        line = f"- {entry.id} {entry.kind}: {one_line(entry.text, 160)}{whose}"
        room -= len(line.encode()) + 1
        if room < 0:
            more = plural(len(current) - len(lines), "more entry", "more entries")
            lines.append(f"`passdown status --entries` lists {more}.")
            break
        lines.append(line)
    return "\n".join(["In force now:", *lines]) if lines else "Nothing is in force yet."
