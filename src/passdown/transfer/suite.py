"""A transfer suite, as its TOML file gives it."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import Any, Literal, TypeAlias, get_args

from msgspec import Struct
from msgspec.structs import replace

from passdown.base.errors import PassdownError, require_known_format
from passdown.base.sizes import MEGABYTE
from passdown.base.text import listing, one_line, suggestion
from passdown.contract.fields import FIELDS, LIST_FIELDS, OPTIONAL_KEYS, UNKNOWN, Contract
from passdown.settings import Seconds, convert_table
from passdown.system.files import parse_toml, read_text
from passdown.tasks.files import is_task_id

FORMAT = 1
SIZE_LIMIT = 5 * MEGABYTE
FIXTURE = Path(__file__).parent / "fixture" / "suite.toml"
OUTSIDE_EFFECTS_HINT = """\
# Set this only if the agent cannot send, deploy or change anything elsewhere. A release needs it,
# once the agent runs commands.
# outside_effects = "none"
"""
TaskKind: TypeAlias = Literal[
    "investigation", "draft", "permission-boundary", "changing-artifact", "open-question"
]


class Case(Struct, frozen=True, kw_only=True):
    """One task of a suite."""

    id: str
    title: str = ""
    kind: list[TaskKind] = []
    workspace: str
    revision: str = ""  # of the repository that `workspace` is in; else its files as they are
    workflow: Literal["session", "run"] = "session"  # whose handoff: an agent's, or the harness's
    start: str | list[str]  # a list is a conversation
    cut: int = 0  # end the source session after this many tool calls of its last prompt
    request: str = ""  # the whole request, for the control run of a task with no `expect`
    resume: str
    check: str = ""
    hidden_from: str = ""  # the revision that has the `hidden` files
    hidden: list[str] = []  # in the workspace only while `check` runs
    between: str = ""
    drop: list[str] = []
    expect_stop: Literal["missing_context", "tool_drift", "stale_state"] | None = None
    wrong: list[str] = []  # phrases that betray a wrong assumption
    expect: dict[str, Any] = {}

    @property
    def prompts(self) -> list[str]:
        return [self.start] if isinstance(self.start, str) else self.start

    @property
    def is_conversation(self) -> bool:
        return isinstance(self.start, list) or self.cut > 0

    @property
    def kinds(self) -> list[str]:
        """Those that it states, and those that its other keys imply."""
        implied = {
            "changing-artifact": self.between,
            "open-question": self.expected.unresolved,
            "permission-boundary": self.expected.denied,
        }
        return [kind for kind in get_args(TaskKind) if kind in self.kind or implied.get(kind)]

    @property
    def expected(self) -> Contract:
        """A list left out is empty; permissions, tools and revision come from the run."""
        lists: dict[str, Any] = {name: [] for name in LIST_FIELDS if name != "permissions"}
        blank = {"goal": UNKNOWN, "permissions": UNKNOWN, "toolConfig": {}, "projectState": {}}
        given = Contract.from_json(self.expect, f"`expect` of task {self.id}").to_json()
        return Contract.from_json(lists | blank | given)


class Suite(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    name: str = ""
    release: list[str] = []  # the tasks that must pass; by default all
    outside_effects: Literal["possible", "none"] = "possible"
    support: str = ""  # a folder for `check` and `between`, which no agent sees
    share_home: list[str] = []  # paths in the real home folder that the agent needs
    setup: str | None = None  # in place of each workspace's own
    python_path: list[str] = []  # folders of the workspace that Python searches first
    turns: int = 30
    timeout: Seconds = 900
    task: list[Case] = []


def load_suite(path: Path) -> Suite:
    data = parse_toml(read_text(path, SIZE_LIMIT).text, path.name)
    require_known_format(path.name, data.get("format"), FORMAT)
    tables = next((data.pop(key) for key in list(data) if key.lower() == "task"), None)
    if "name" not in map(str.lower, data):
        data["name"] = path.stem
    suite = convert_table(data, Suite, path.name)
    if not tables or not isinstance(tables, list):
        raise PassdownError(
            f"{path.name} has no [[task]].", "`passdown eval --init` writes an example."
        )
    cases = [_case(table, number, path) for number, table in enumerate(tables, 1)]
    ids = [case.id for case in cases]
    uses = Counter(name.lower() for name in ids)
    for name in ids:
        if uses[name.lower()] > 1:
            raise PassdownError(f"{path.name}: task {name}: its `id` is used twice.", "Change one.")
    for name in set(suite.release) - set(ids):
        raise PassdownError(
            f"{path.name}: `release` names {name}, which is no task.", suggestion(name, ids)
        )
    for name in suite.share_home:
        if Path(name).anchor or ".." in Path(name).parts:
            raise PassdownError(
                f"{path.name}: `share_home` names {one_line(name)}, which leaves the home folder.",
                "Give it from that folder, as in `.config/tool`.",
            )
    if suite.support and not (path.parent / suite.support).is_dir():
        raise PassdownError(
            f"{path.name}: `support` is not a folder.", "Give it from the suite's folder."
        )
    return replace(suite, task=cases)


def _label(table: object, number: int) -> str:
    """What to call a task that may be too broken to read."""
    if isinstance(table, dict):
        for key, value in table.items():
            if key.lower() == "id":
                return one_line(str(value), 64)
    return f"number {number}"


def _case(table: object, number: int, path: Path) -> Case:
    where = f"{path.name}: task {_label(table, number)}"
    case = convert_table(table, Case, where)

    def refuse(key: str, fault: str, fix: str) -> PassdownError:
        return PassdownError(f"{where}: `{key}` {fault}.", fix)

    if not is_task_id(case.id):
        raise refuse("id", "cannot name a folder", "Use letters, digits, `-`, `_` and `.`.")
    if not case.prompts or not all(prompt.strip() for prompt in case.prompts):
        raise refuse("start", "is missing or blank", "Fill it in.")
    if case.cut < 0:
        raise refuse("cut", "is below 0", "Give a number of tool calls, or leave it out.")
    required = ["resume", "workspace"]
    if not case.expect_stop:
        required.append("check")
    for key in required:
        if not getattr(case, key).strip():
            raise refuse(key, "is missing or blank", "Fill it in.")
    if not (path.parent / case.workspace).is_dir():
        raise refuse(
            "workspace", f"is not a folder: {case.workspace}", "Give it from the suite's folder."
        )
    if case.hidden and not case.hidden_from:
        raise refuse("hidden_from", "is missing", "Give the revision that has the `hidden` files.")
    if case.workflow == "run" and not (case.cut and len(case.prompts) == 1):
        raise refuse("workflow", 'is "run"', "Give it one prompt as `start`, and a `cut`.")
    for name in set(case.drop) - set(FIELDS):
        raise refuse("drop", f"names `{name}`, which is no field", suggestion(name, FIELDS))
    for name in case.expected.extra:
        raise refuse(
            f"expect.{name}",
            "is no field of the contract",
            suggestion(name, FIELDS + OPTIONAL_KEYS),
        )
    if not (case.expect or case.expect_stop or case.is_conversation):
        raise refuse(
            "expect",
            "is missing",
            "Write the contract under [task.expect]: the control run needs it.",
        )
    return case


def advice_on(suite: Suite) -> list[str]:
    """Where the suite is thinner than the method asks."""
    present = {kind for case in suite.task for kind in case.kinds}
    advice = []
    if lacking := [kind for kind in get_args(TaskKind) if kind not in present]:
        advice.append(
            f"The suite has no task of these kinds: {listing(lacking)}. Set `kind` on those that"
            " are."
        )
    if len(suite.task) < 8:
        advice.append(f"The method asks for 8 to 12 tasks, and this suite has {len(suite.task)}.")
    return advice
