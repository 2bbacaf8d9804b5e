"""The rules of a `trustedFolders.json`, which more than one host keeps."""

from __future__ import annotations

import os
from pathlib import Path

from passdown.hosts.settings_files import read_settings
from passdown.hosts.setup import Trust


def folder_trust(root: Path, path: Path, trust_step: str) -> Trust:
    """What the file at `path` says of the project's folder."""
    rules = read_settings(path)
    for rule in sorted(rules, key=len, reverse=True):  # the longest that applies wins
        folder = os.path.dirname(rule) if rules[rule] == "TRUST_PARENT" else rule
        if root.is_relative_to(os.path.realpath(folder)):
            if rules[rule] in ("TRUST_FOLDER", "TRUST_PARENT"):
                return Trust("yes", f"{folder} is a trusted folder")
            break
    return Trust("no", f"{path} does not trust this folder", trust_step)
