"""A shell's view of a machine that has passdown, git and a few basics, and no agent program."""

import shlex
import shutil
import sys

from support.repo import PASSDOWN

_BASICS = "git sh bash cat cp mv rm ls mkdir touch grep sed head tail test echo printf env"


def script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


def bare_path(folder):
    """Fill a folder to serve as the whole of PATH."""
    script(folder / "passdown", f'exec {shlex.join(PASSDOWN)} "$@"')
    script(folder / "python", f'exec {shlex.quote(sys.executable)} "$@"')
    for name in _BASICS.split():
        (folder / name).symlink_to(shutil.which(name))
    return str(folder)
