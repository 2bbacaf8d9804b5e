"""The pinned agent programs, and the cache that they are installed in."""

import os
import shutil
import subprocess
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
PACKAGES = {
    "claude": "@anthropic-ai/claude-code@2.1.358",
    "codex": "@openai/codex@0.177.3",
    "gemini": "@google/gemini-cli@0.72.0",
    "opencode": "opencode-ai@1.19.5",
    "opencode2": "@opencode/cli@2.2.5",
    "copilot": "@github/copilot@1.0.102",
    "pi": "@earendil-works/pi-coding-agent@1.10.0",
    "qwen": "@qwen-code/qwen-code@0.24.4",
}
OLDEST_NODE = 22


def prefix(name):
    """A folder for each version, since both OpenCodes call their program `opencode`."""
    cache = Path(os.environ.get("PASSDOWN_TEST_HOSTS") or CHECKOUT / ".cache" / "hosts")
    return cache.resolve() / f"{name}-{PACKAGES[name].rpartition('@')[2]}"


def bin_folder(name):
    return prefix(name) / "node_modules" / ".bin"


def is_installed(name):
    return (prefix(name) / "installed").exists()


def install(name):
    """Another copy of the tests may be installing it too: the second waits, then finds it there."""
    import fcntl  # not on Windows, where this file is only imported

    folder = prefix(name)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if is_installed(name):
            return
        shutil.rmtree(folder, ignore_errors=True)  # what an interrupted install left
        folder.mkdir()
        quiet = ["--no-audit", "--no-fund", "--no-package-lock", "--loglevel=error"]
        npm = ["npm", "install", "--prefix", str(folder), *quiet, PACKAGES[name]]
        subprocess.run(npm, check=True)
        (folder / "installed").touch()
