"""The command line in a child process: capped, on a faulty disk, or on a terminal."""

import functools
import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest

from support.repo import PASSDOWN, Repo

MB = 1024 * 1024
MEMORY, CPU_SECONDS = 600 * MB, 30
LINUX = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits and file names")
_NAMESPACE = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
# The project moves to a small disk for one command, and back with whatever that left.
_FULL = """set -e; project=$1 disk=$2 spare=$3; shift 3
mount -t tmpfs -o size=4m tmpfs "$disk"; cp -a "$project" "$disk/project"
head -c "$spare" /dev/zero > "$disk/spare"; cat /dev/zero > "$disk/fill" 2>&- || rm "$disk/spare"
mount --bind "$disk/project" "$project"; "$@" && code=0 || code=$?
umount -l "$project"; rm -r "$project"; cp -a "$disk/project" "$project"; exit $code"""
_READ_ONLY = 'mount --bind "$1" "$1" && mount -o remount,bind,ro "$1" && shift && exec "$@"'


@functools.cache
def can_mount():
    probe = [*_NAMESPACE, "mount -t tmpfs tmpfs /mnt"]
    return shutil.which("unshare") and not subprocess.run(probe, capture_output=True).returncode


class Child(Repo):
    """Each command is a process of its own, with capped memory and CPU time."""

    def __init__(self, repo, wrapper=(), env=None, file_size=None):
        super().__init__(repo.path)
        self.wrapper, self.env, self.file_size = wrapper, env or {}, file_size

    def cap(self):
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
        if self.file_size is not None:
            resource.setrlimit(resource.RLIMIT_FSIZE, (self.file_size, self.file_size))

    def run(self, *args, code=0, stdin=None):
        where = [] if args[0] == "hook" else ["-C", self.path]
        given = {"stdin": stdin} if hasattr(stdin, "fileno") else {"input": (stdin or "").encode()}
        done = subprocess.run(
            [*self.wrapper, *PASSDOWN, *where, *args],
            cwd=self.path.parent,
            env=os.environ | self.env,
            capture_output=True,
            preexec_fn=self.cap,
            timeout=2 * CPU_SECONDS,
            **given,
        )
        out, err = done.stdout.decode(), done.stderr.decode()
        assert "Traceback" not in err and "MemoryError" not in out + err, err[-3000:]
        assert done.returncode in ((0, 1, 2, 3) if code is None else (code,)), (out + err)[-3000:]
        return SimpleNamespace(exit_code=done.returncode, stdout=out, stderr=err, output=out + err)


def on_full_disk(repo, spare=0):
    if not can_mount():
        return Child(repo, file_size=spare)
    disk = repo.path.parent / "disk"
    disk.mkdir(exist_ok=True)
    return Child(repo, [*_NAMESPACE, _FULL, "sh", repo.path, disk, str(spare)])


def read_only(repo, folder="."):
    """A mount, since root ignores permission bits."""
    if not can_mount():
        pytest.skip("needs a private mount namespace")
    return Child(repo, [*_NAMESPACE, _READ_ONLY, "sh", repo.path / folder])


def on_terminal(repo, *args):
    """All that the command writes to a terminal."""
    import pty

    ours, theirs = pty.openpty()
    env = os.environ | {"TERM": "xterm", "COLUMNS": "200"}
    command = [*PASSDOWN, "-C", repo.path, *args]
    shown = b""
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=theirs, stderr=theirs, env=env):
        os.close(theirs)
        with open(ours, "rb", buffering=0) as terminal, pytest.raises(OSError):  # at its end
            while True:
                shown += terminal.read(65536)
    assert b"Traceback" not in shown, shown.decode(errors="replace")
    return shown.decode()
