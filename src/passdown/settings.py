"""passdown.toml: a person's settings, all optional."""

import re
import types
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

import msgspec
from msgspec import Meta, Struct

from passdown.base.errors import PassdownError, require_known_format
from passdown.base.text import suggestion
from passdown.contract.authority import RULE_FORMS, Authority, is_rule
from passdown.store.layout import SETTINGS
from passdown.system.files import parse_toml, read_text

FORMAT = 1
S = TypeVar("S", bound=Struct)


class Permissions(Struct, frozen=True):
    mode: Literal["read-write", "read-only"] = "read-write"
    allow: list[str] | None = None
    deny: list[str] = []


Seconds = Annotated[float, Meta(gt=0)]


class Tool(Struct, frozen=True):
    version: str = ""  # a command that prints it
    manifest: str = ""  # a JSON file of tool schemas
    mcp: list[str] = []  # a stdio server's program and arguments
    env: list[str] = []  # NAME or NAME=${OURS} for each variable that it is passed; never a value
    timeout: Annotated[float, Meta(gt=0, le=300)] = 15

    @property
    def variables(self) -> dict[str, str]:
        """The server's name for each, to its name in our own environment."""
        pairs = (entry.partition("=${") for entry in self.env)
        return {name: ours.removesuffix("}") or name for name, _, ours in pairs}


class Policy(Struct, frozen=True):
    stale: Literal["artifacts", "declared", "any", "never"] = "artifacts"
    enforce: bool = True
    winddown: Literal["session", "due", "never"] = "session"
    trail: bool = True


class RunSettings(Struct, frozen=True):
    """The defaults of `passdown run`'s flags."""

    agent: str = ""
    agent_command: str = ""
    agent_acp: str = ""
    model: str = ""
    attempts: Annotated[int, Meta(ge=1)] = 3
    turns: Annotated[int, Meta(ge=0)] = 60
    timeout: Seconds = 3600
    check_timeout: Seconds = 600
    max_cost: Annotated[float, Meta(ge=0)] = 0
    report: str = ""  # where the checks write JUnit XML
    tests: list[str] | None = None  # globs of test files; by default the usual conventions
    push: bool = False
    notify: str = ""  # a command, run on a halt, a question and the end
    writable: list[str] | None = None  # under --sandbox; by default the usual package caches


class Settings(Struct, frozen=True):
    format: int = FORMAT
    goal: str = ""
    handoff: str = ""
    read: list[str] = []
    constraints: list[str] = []
    checks: list[str] = []
    setup: str = ""
    revision: str = ""
    permissions: Permissions = Permissions()
    tools: dict[str, Tool] = {}
    policy: Policy = Policy()
    run: RunSettings = RunSettings()

    @property
    def handoff_pattern(self) -> str:
        return self.handoff.replace("\\", "/").removeprefix("./")

    @property
    def per_branch(self) -> bool:
        """Whether each branch has a handoff of its own."""
        return "{branch}" in self.handoff

    @property
    def authority(self) -> Authority:
        given = self.permissions
        allow = [] if given.mode == "read-only" else given.allow
        return Authority([] if allow is None else [filter(is_rule, allow)], given.deny)


def load_settings(root: Path) -> Settings:
    path = root / SETTINGS
    if not path.exists():
        return Settings()
    data = parse_toml(read_text(path).text, SETTINGS)
    require_known_format(SETTINGS, data.get("format"), FORMAT)
    settings = convert_table(data, Settings, SETTINGS)
    allowed = [rule for rule in settings.permissions.allow or [] if rule != "read"]
    for rule in allowed + settings.permissions.deny:
        if not is_rule(rule):
            raise PassdownError(
                f"{SETTINGS}: `{rule}` under [permissions] is not a rule.", f"Write {RULE_FORMS}."
            )
    if settings.handoff_pattern.startswith("{branch}"):
        raise PassdownError(
            f"{SETTINGS}: `handoff` starts with {{branch}}, so any file could be a handoff.",
            'Put a folder or a prefix before it, as in "handoffs/{branch}.md".',
        )
    for name, tool in settings.tools.items():
        _check_tool(f"{SETTINGS}: [tools.{name}]", tool)
    return settings


def _check_tool(table: str, tool: Tool) -> None:
    if not (tool.version or tool.manifest or tool.mcp):
        raise PassdownError(
            f"{table} does not say how to read the tool.", "Give it one of: version, manifest, mcp."
        )
    if tool.manifest and tool.mcp:
        raise PassdownError(f"{table} has both `manifest` and `mcp`.", "Keep one of them.")
    if any("=" in entry and not re.fullmatch(r"\w+=\$\{\w+\}", entry) for entry in tool.env):
        raise PassdownError(
            f"{table} has a value in `env`.",
            "Give only names, as NAME or NAME=${OTHER}; the environment has the values.",
        )


def convert_table(data: object, kind: type[S], source: str) -> S:
    """A hand-written table as a typed value. A mistyped key is refused, with a suggestion."""
    try:
        return msgspec.convert(_tidy(data, kind, source, ""), kind)
    except msgspec.ValidationError as error:
        raise PassdownError(
            f"{source}: {str(error).replace('`$.', '`')}.", "Correct that value."
        ) from None


def _tidy(value: Any, kind: Any, source: str, where: str) -> Any:
    """Forgive letter case and a lone string for a list; name any key or choice we do not know."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, types.UnionType):
        return _tidy(value, arguments[0], source, where)
    if isinstance(value, str) and "\0" in value:
        raise PassdownError(f"{source}: `{where}` holds a NUL character.", "Take it out.")
    if origin is Literal and isinstance(value, str):
        spelt = {choice.replace("_", "-"): choice for choice in arguments}
        choice = spelt.get(value.strip().lower().replace("_", "-").replace(" ", "-"))
        if choice is None:
            raise PassdownError(
                f'{source}: `{where}` cannot be "{value}".', suggestion(value, arguments)
            )
        return choice
    if origin is list and isinstance(value, str | list):
        items = [value] if isinstance(value, str) else value
        return [_tidy(item, arguments[0], source, where) for item in items]
    if origin is dict and isinstance(value, dict):
        return {k: _tidy(v, arguments[1], source, f"{where}.{k}") for k, v in value.items()}
    if isinstance(kind, type) and issubclass(kind, Struct) and isinstance(value, dict):
        return _tidy_table(value, kind, source, where)
    return value


def _tidy_table(table: dict[str, Any], kind: type[Struct], source: str, where: str) -> Any:
    fields = {field.encode_name: field.type for field in msgspec.structs.fields(kind)}
    tidied = {}
    for key, value in table.items():
        name = key if key in fields else key.strip().lower().replace("-", "_")
        full = f"{where}.{key}".lstrip(".")
        if name not in fields:
            misplaced = where and source == SETTINGS and name in Settings.__struct_fields__
            raise PassdownError(
                f"{source}: unknown key `{full}`.",
                "Move it above the first [table]." if misplaced else suggestion(key, list(fields)),
            )
        if name in tidied:
            raise PassdownError(f"{source}: `{full}` is given twice.", "Keep one of them.")
        tidied[name] = _tidy(value, fields[name], source, full)
    return tidied
