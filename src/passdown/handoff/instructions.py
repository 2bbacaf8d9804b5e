"""The one text that describes a handoff, for every agent that is asked to write one."""

from __future__ import annotations

HOW_TO_WRITE = """\
Write it for a reader who has seen none of this session, in at most 400 words, under these \
headings:
- `## Current status`: what works and what does not.
- `## What happened this session`: what changed, naming the files. Start each approach that \
did not work with "Failed:", and say why.
- `## Next session should`: the one next step.
- `## Constraints and risks`: the rules that still hold, word for word. \
Start a risk with "Risk:"."""


def rewrite_request(handoff: str) -> str:
    return f"Replace the whole text of {handoff}; never append to it. {HOW_TO_WRITE}"
