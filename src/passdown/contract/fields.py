"""The state contract: eight fields, each a value, an explicit "unknown", or missing (None)."""

from typing import Annotated, Any, Final, Literal, TypeAlias

import msgspec
from msgspec import Meta, Struct

from passdown.base.errors import PassdownError

UNKNOWN: Final = "unknown"
Unknown: TypeAlias = Literal["unknown"]
Item: TypeAlias = str | dict[str, Any]
Items: TypeAlias = list[Item] | Unknown | None
Prose: TypeAlias = str | list[Item] | None

LIST_FIELDS: Final = ("decisions", "constraints", "artifacts", "permissions", "unresolved")
FIELDS: Final = ("goal", *LIST_FIELDS, "toolConfig", "projectState")
OPTIONAL_KEYS: Final = ("status", "happened", "failed", "next", "denied")

# The keys that may hold an object item's own sentence, best first.
_TEXT_KEYS = ("text", "decision", "constraint", "question", "rule", "path", "url", "name", "title")


class ToolConfig(Struct, frozen=True):
    """The tools that the work depends on. Blank is stamped at wind-down; filled in is a pin."""

    name: str = ""
    version: str = ""
    mode: str = ""


class ProjectState(Struct, frozen=True, rename="camel"):
    """The revision that the work stands on. Blank is stamped at wind-down; filled in is a pin."""

    kind: str = ""
    value: str = ""
    checked_at: str = ""


class Contract(Struct, frozen=True, rename="camel", omit_defaults=True):
    """What a fresh session needs to know."""

    goal: Annotated[str, Meta(description="The outcome still being pursued.")] | None = None
    decisions: Items = None
    constraints: Items = None
    artifacts: Items = None
    permissions: Items = None
    unresolved: Items = None
    tool_config: ToolConfig | Unknown | None = None
    project_state: ProjectState | Unknown | None = None
    status: Prose = None
    happened: Prose = None
    failed: Prose = None
    next: Prose = None
    denied: list[str] | None = None
    # Keys that we do not know. They are written back at the top level, where they stood.
    extra: dict[str, Any] = {}

    @classmethod
    def from_json(cls, data: object, source: str = "The contract") -> "Contract":
        """Read the parsed JSON object. Absent keys are kept as missing, not refused."""
        if not isinstance(data, dict):
            raise PassdownError(
                f"{source} is not a JSON object.", "`passdown schema` prints the expected shape."
            )
        spelling = {_folded(key): key for key in FIELDS + OPTIONAL_KEYS}
        known: dict[str, Any] = {"extra": {}}
        for key, value in data.items():
            name = spelling.get(_folded(key))
            if name is None or (name != key and (name in data or name in known)):
                known["extra"][key] = value
            else:
                is_unknown = name in FIELDS and str(value).strip().lower() == UNKNOWN
                known[name] = UNKNOWN if is_unknown else value
        try:
            return msgspec.convert(known, cls)
        except msgspec.ValidationError as error:
            raise PassdownError(
                f"{source} is not a valid contract: {error}.",
                'Give each field a value or "unknown"; `passdown schema` prints the shape.',
            ) from None

    def to_json(self) -> dict[str, Any]:
        data: dict[str, Any] = msgspec.to_builtins(self)
        extra: dict[str, Any] = data.pop("extra", {})
        return data | extra

    def missing(self) -> list[str]:
        """The fields that are neither a value nor explicitly unknown."""
        data = self.to_json()
        blank_goal = not (self.goal or "").strip()
        return [name for name in FIELDS if name not in data or (name == "goal" and blank_goal)]


def _folded(key: str) -> str:
    return key.replace("_", "").replace("-", "").lower()


def item_text(item: Item) -> str:
    """One line for an item: an object's sentence, then its other keys in brackets."""
    if isinstance(item, str):
        return " ".join(item.split())
    lead = next((key for key in _TEXT_KEYS if isinstance(item.get(key), str)), None)
    rest = "; ".join(
        f"{key}: {value if isinstance(value, str) else msgspec.json.encode(value).decode()}"
        for key, value in item.items()
        if key != lead
    )
    if lead is None:
        return item_text(rest)
    return item_text(f"{item[lead]} ({rest})" if rest else item[lead])


def texts(value: Prose) -> list[str]:
    """The lines that a field holds; none when it is missing or unknown."""
    if value is None or value == UNKNOWN:
        return []
    lines = [value.strip()] if isinstance(value, str) else [item_text(item) for item in value]
    return [line for line in lines if line]


def json_schema() -> dict[str, Any]:
    """The JSON Schema of a complete contract."""
    _, components = msgspec.json.schema_components([Contract], ref_template="#/$defs/{name}")
    schema = components.pop("Contract")
    del schema["properties"]["extra"]
    for name, field in schema["properties"].items():
        field.pop("default", None)
        if name in FIELDS:
            field["anyOf"] = [form for form in field["anyOf"] if form.get("type") != "null"]
    schema["properties"]["goal"]["pattern"] = r"\S"
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **schema,
        "title": "passdown contract, version 1",
        "required": list(FIELDS),
        "$defs": components,
    }
