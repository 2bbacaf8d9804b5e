"""With a handoff for each branch: the other branches' handoffs that this tree holds."""

from __future__ import annotations

import contextlib
import glob

from passdown.base.errors import PassdownError
from passdown.handoff.document import Handoff, is_as_sealed
from passdown.project import Project
from passdown.system.branches import likely_parents
from passdown.system.files import read_text


def sibling_handoffs(project: Project) -> dict[str, Handoff]:
    """By branch. Each came here by a fork or a merge, so its rules hold here too."""
    if project.branch_of(project.handoff_name) is None:
        return {}
    start = project.settings.handoff_pattern.partition("{branch}")[0]
    patterns = (f"{glob.escape(start)}*", f"{glob.escape(start)}*/**/*")
    names = {
        name.replace("\\", "/")
        for pattern in patterns
        for name in glob.glob(pattern, root_dir=project.root, recursive=True, include_hidden=True)
    }
    found = {}
    for name in sorted(names - {project.handoff_name}):
        with contextlib.suppress(PassdownError):
            if branch := project.branch_of(name):
                handoff = Handoff(read_text(project.root / name, confirm=is_as_sealed).text, name)
                if handoff.seal:  # any other file that happens to lie there is the user's
                    found[branch] = handoff
    return found


def parent_of(project: Project, siblings: dict[str, Handoff]) -> str | None:
    """The branch whose handoff is this one's background."""
    if not siblings:
        return None
    likely = likely_parents(project.git, project.branch) if project.git else []
    newest = max(siblings, key=lambda name: getattr(siblings[name].seal, "time", ""))
    return next((name for name in likely if name in siblings), newest)
