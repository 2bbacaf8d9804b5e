"""What the examples share: a scratch project, and the lines that their scripted models say."""

import contextlib
import tempfile
from pathlib import Path

ARGUMENTS = {"path": "notes.txt", "text": "The late fee is 2%.\n"}
ANSWER = "I saved the fee."
HANDOFF = """\
## Current status
The fee is in `notes.txt`.
## What happened this session
- Saved the fee.
## Next session should
Add the due date.
## Constraints and risks
- Never round the fee.
"""


@contextlib.contextmanager
def scratch_project():
    """Work in an empty folder, and show the handoff that is left there."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        yield
        print(Path("SESSION.md").read_text(encoding="utf-8"))
