"""Where a project and its store are, and all that the store holds.

The pre-tool hook loads this: no git, no imports.
"""

from __future__ import annotations

import os

SETTINGS = "passdown.toml"
DATA_DIR = ".passdown"
HANDOFF_NAMES = ("SESSION.md", "SESSION_HANDOFF.md")
HANDOFF_VARIABLE = "PASSDOWN_HANDOFF"
SESSION_VARIABLE = "PASSDOWN_SESSION"
BASELINE_VARIABLE = "PASSDOWN_BASELINE"  # the folder of an agent that must go without hooks
CUT_VARIABLE = "PASSDOWN_CUT"  # when the transfer test cuts this session short
CUT_REACHED = "cut"  # in the folder that it names
_MARKERS = (SETTINGS, DATA_DIR, *HANDOFF_NAMES)

SESSIONS = "sessions"
MANIFESTS = "manifests"
HANDOFFS = "handoffs"
SEALED_HERE = "handoffs/sealed-here.json"
TRAIL_ANNOUNCED = "handoffs/trail-announced"
EARLIER = "earlier"
READINGS = "readings"
CHARSETS = f"{READINGS}/charsets.json"
CONTENT_IDS = "content-ids"
SERVERS = "servers"
CONVERSATIONS = "conversations"
ATTEMPTS = "attempts"
FIRED = "fired"
HOOK_ARRIVALS = "hook-arrivals"
HOOKS_DOUBLED = "hooks-doubled"
INSTALL_LEDGER = "install.json"
SEEN_COMMANDS = "seen-commands.json"
LOG = "log.v1.jsonl"
OLD_LOG = "log.v1.old"
REPORT_PAGE = "report.html"
PLAN_ANSWER = "plan-answer.txt"
LOCK = "lock"
OPENING_LOCK = "opening-lock"  # keeps a start and a prompt that come together apart
PROJECTS = "projects"
RUN = "run"
RUN_LOCK = "run/lock"
CLAIMS = "run/claims"
TASK_EDITS = "run/edits"
FEED = "run/feed.v1.jsonl"
STOP_REQUEST = "run/stop"
UNTRACKED_COPIES = "run/untracked"
IGNORED_ASIDE = "run/ignored"
SESSION_GIT_CONFIG = "run/gitconfig"
RESCUED = "rescued"

# In each session's folder. Those that end in a dash are followed by a name.
RECORD = "record.json"
RULES = "gate.json"
JOURNAL = "journal.v1.jsonl"
TRAIL = "trail.json"
TRAIL_CALLS = "trail-calls.v1.jsonl"
TRAIL_AWAY = "trail-away.json"  # during a turn, a copy of the trail in another worktree
BRIEFING = "briefing.json"
CHECKOUTS = "checkouts.json"
WATCHED = "watched.json"
QUIET = "quiet.json"
QUIET_STATUS = "quiet-status"
HOOKED = "hooked"
SHOWN = "shown-"
ASKED = "asked-"
CALLING = "calling-"

# How many of a folder's entries are kept, newest first. Any other folder keeps all,
# and a session is kept for as long as its trail.
KEPT = {
    SESSIONS: 200,
    MANIFESTS: 100,
    EARLIER: 200,
    ATTEMPTS: 500,
    READINGS: 20,
    CONTENT_IDS: 500,
    CONVERSATIONS: 5000,
}
# Globs of what is made again when it is missing. Deleting any of it changes no verdict.
CACHES = (
    CONTENT_IDS,
    READINGS,
    SERVERS,
    REPORT_PAGE,
    f"{SESSIONS}/*/{RULES}",
    f"{SESSIONS}/*/{BRIEFING}",
    f"{SESSIONS}/*/{QUIET}",
    f"{SESSIONS}/*/{QUIET_STATUS}",
)


def ancestors(folder: str) -> list[str]:
    """The folder and those above it, nearest first."""
    found = [folder]
    while (parent := os.path.dirname(found[-1])) != found[-1]:
        found.append(parent)
    return found


def find_worktree(folder: str) -> str | None:
    while not os.path.exists(os.path.join(folder, ".git")):
        parent = os.path.dirname(folder)
        if parent == folder:
            return None
        folder = parent
    return folder


def find_root(start: str) -> str:
    """The nearest folder with a passdown file, else the top of the worktree, else `start`."""
    start = os.path.realpath(start)
    top = find_worktree(start)
    if top == start:
        return top
    home = os.path.realpath(os.path.expanduser("~"))
    for folder in ancestors(start):
        if folder == top:
            return folder
        if top is None and folder == home:
            break
        # Without git nothing bounds the search, and a stray SESSION.md far above is no project.
        markers = _MARKERS if top or folder == start else (SETTINGS, DATA_DIR)
        if any(os.path.lexists(os.path.join(folder, name)) for name in markers):
            return folder
    return start


def safe_name(text: str) -> str:
    """A file name that stands for any text, and for no other text."""
    name = text
    if not (text.isascii() and text.replace("-", "").isalnum()):
        name = "".join(
            c if c.isascii() and (c.isalnum() or c in "-_") else f"%{ord(c):x}." for c in text
        )
    if len(name) <= 120:
        return name
    from hashlib import sha256

    return name[:80] + "%" + sha256(name.encode()).hexdigest()[:32]


def git_directory(top: str) -> str:
    """That of the worktree itself, not the one that worktrees share."""
    git_dir = os.path.join(top, ".git")
    if not os.path.isfile(git_dir):
        return git_dir
    with open(git_dir, "rb") as pointer:
        target = os.fsdecode(pointer.read(8192).removeprefix(b"gitdir:").strip())
    return os.path.normpath(os.path.join(top, target))


def store_path(root: str) -> str:
    """Each worktree has its own git directory, and each project in it its own store."""
    top = find_worktree(root)
    if top is None:
        return os.path.join(root, DATA_DIR, "store")
    store = os.path.join(git_directory(top), "passdown")
    if top == root:
        return store
    return os.path.join(store, PROJECTS, safe_name(os.path.relpath(root, top)))


def clone_store_paths(root: str) -> list[str]:
    """The project's store in each worktree of its clone, the main checkout's first."""
    store, top = store_path(root), find_worktree(root)
    if top is None:
        return [store]
    own = git_directory(top)
    try:
        with open(os.path.join(own, "commondir"), "rb") as pointer:
            common = os.path.normpath(os.path.join(own, os.fsdecode(pointer.read(8192).strip())))
    except OSError:
        common = own
    linked = os.path.join(common, "worktrees")
    names = os.listdir(linked) if os.path.isdir(linked) else []
    folders = [common, *(os.path.join(linked, name) for name in names)]
    return [os.path.join(folder, os.path.relpath(store, own)) for folder in folders]


def session_key(host: str, session_id: str) -> str:
    return safe_name(f"{host}-{session_id}")


def session_path(store: str, key: str, name: str = "") -> str:
    """A session's folder, or a file in it."""
    folder = os.path.join(store, SESSIONS, key)
    return os.path.join(folder, name) if name else folder


def fired_path(store: str, host: str) -> str:
    """The file whose time says when a host's hooks last ran."""
    return os.path.join(store, FIRED, host)
