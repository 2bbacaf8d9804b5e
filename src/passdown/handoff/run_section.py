"""The one part of a handoff that `passdown run` writes. Every other word is the author's."""

from __future__ import annotations

import re

HEADING = "## Tasks (written by passdown run)"
JSON_KEY = "writtenByPassdownRun"  # in a handoff that is a JSON contract

# The run's lines are quoted, so that what a person adds below them is told apart.
_SECTION = rf"(?m)^{re.escape(HEADING)}[ \t]*$\n*(?:^>.*\n?)*\n*"


def without_run_section(prose: str) -> str:
    """What a person added under the run's heading stays, as notes."""
    if HEADING not in prose:
        return prose
    kept, *later_parts = re.split(_SECTION, prose)
    for part in later_parts:
        if part.strip() and not part.startswith("#"):
            kept += "## Notes\n\n"
        kept += part
    if not kept.strip():
        return ""
    return kept.rstrip("\n") + "\n"


def with_run_section(prose: str, lines: list[str]) -> str:
    """The prose, ending in a section of these lines in place of any earlier one."""
    section = f"{HEADING}\n\n" + "".join(f"> - {line}\n" for line in lines)
    authors = without_run_section(prose).rstrip("\n")
    return f"{authors}\n\n{section}" if authors else section
