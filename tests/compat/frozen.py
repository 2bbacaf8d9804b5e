"""The files that each release wrote. `make freeze` adds this release's; none is ever edited."""

import shutil
import sys
from pathlib import Path

from compat.story import Story, stage
from support.repo import Repo

from passdown import __version__
from passdown.install.program import installed_program

RELEASES = Path(__file__).parent / "releases"
STORE = ".git/passdown"
_NOT_READ_BACK = ("*lock", "hook-arrivals", "alive-*", "*.html")


def stored_files(project):
    """A project's files and its store's, without the rest of the git directory."""
    for path in sorted(project.rglob("*")):
        name = path.relative_to(project).as_posix()
        ours = name.startswith(f"{STORE}/") or not name.startswith(".git/")
        if path.is_file() and ours and not any(map(path.match, _NOT_READ_BACK)):
            yield name, path.read_bytes()


def freeze(target):
    with stage() as folder:
        Story(folder)
        local = {
            installed_program()[0]: "/opt/passdown/bin/passdown",
            sys.prefix: "/opt/passdown",
            str(folder): "/projects",
        }
        for project in Story.KEPT:
            for name, data in stored_files(folder / project):
                for path, neutral in local.items():
                    data = data.replace(path.encode(), neutral.encode())
                # Neither git nor an agent may take these for this repository's own dot files.
                Repo(target / project).write(f"/{name}".replace("/.", "/dot-")[1:], data)


def thaw(release, project, folder):
    """The frozen project as a repository of one commit, with its store."""
    files = {
        f"/{name}".replace("/dot-", "/.")[1:]: data
        for name, data in stored_files(RELEASES / release / project)
    }
    return Repo.create(folder / project, files)


if __name__ == "__main__":
    target = RELEASES / __version__
    if target.exists():
        sys.exit(f"Release {__version__} is frozen already. Raise the version first.")
    try:
        freeze(target)
    except BaseException:
        shutil.rmtree(target, ignore_errors=True)
        raise
