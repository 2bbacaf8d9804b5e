"""Reduce tool manifests to what a caller depends on.

A signature reads `required string|null enum=["a","b"] maxLength=8`: whether the parameter must be
given, its types, then facets as `name=JSON` in sorted order. Seals hold signatures, so their
spelling, and the limits below, must never change.
"""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

Schemas = dict[str, dict[str, str]]
Json = dict[str, Any]

_MAX_DEPTH = 8
_MAX_PATHS = 300  # a tool; top-level parameters are always listed
CUT = "truncated"  # the facet of a parameter whose children are not listed

TYPES = ("string", "integer", "number", "boolean", "array", "object", "null")
_NUMERIC = frozenset({"integer", "number"})
LOWER = ("minimum", "exclusiveMinimum", "minLength", "minItems")
UPPER = ("maximum", "exclusiveMaximum", "maxLength", "maxItems")
APPLIES_TO = {
    **dict.fromkeys(("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"), _NUMERIC),
    **dict.fromkeys(("minLength", "maxLength", "pattern"), frozenset({"string"})),
    **dict.fromkeys(("minItems", "maxItems"), frozenset({"array"})),
    "multipleOf": _NUMERIC,
}
_TOOL_LISTS = ("tools", "functionDeclarations", "function_declarations", "functions")
_SCHEMA_KEYS = (
    "inputSchema",
    "input_schema",
    "parameters",
    "parametersJsonSchema",
    "parameters_json_schema",
)


def normalise(manifest: object) -> Schemas:
    """Map each tool in parsed JSON to its parameters' signatures, or raise ValueError."""
    schemas: Schemas = {}
    try:
        for name, schema in _tools(manifest):
            try:
                flat = _flatten(schema)
            except ValueError as error:
                raise ValueError(f"tool {name!r}: {error}") from None
            if schemas.setdefault(name, flat) != flat:
                raise ValueError(f"tool {name!r} is declared twice, with different parameters")
    except RecursionError:
        raise ValueError("the manifest is nested too deeply") from None
    return dict(sorted(schemas.items()))


def _tools(manifest: object) -> list[tuple[str, object]]:
    if isinstance(manifest, list):
        return [tool for entry in manifest for tool in _listed(entry)]
    if not isinstance(manifest, dict):
        raise ValueError(f"expected a list or an object of tools, found {_kind(manifest)}")
    if "jsonrpc" in manifest and "error" in manifest:
        raise ValueError(f"the manifest is an error reply: {manifest['error']}")
    result = manifest.get("result")
    if isinstance(result, dict) and "tools" in result:
        return _tools(result)
    for key in _TOOL_LISTS:
        if key in manifest:
            return _tools(manifest[key])
    if manifest.get("type") == "function":
        return _listed(manifest)
    has_version = isinstance(manifest.get("version"), str | float | int)
    if has_version or isinstance(manifest.get("name"), str):
        has_schema = any(key in manifest for key in _SCHEMA_KEYS)
        return _listed(manifest) if has_schema else []
    if manifest.get("type") == "object":
        raise ValueError("found a schema with no tool name")
    return [(str(name), _schema_of(name, value)) for name, value in manifest.items()]


def _listed(entry: object) -> list[tuple[str, object]]:
    if not isinstance(entry, dict):
        raise ValueError(f"expected each tool to be an object, found {_kind(entry)}")
    if any(key in entry for key in _TOOL_LISTS):
        return _tools(entry)
    tool = entry["function"] if isinstance(entry.get("function"), dict) else entry
    name = tool.get("name")
    if name is None and entry.get("type") not in ("function", "object"):
        name = entry.get("type")  # a provider's built-in tool
    if not isinstance(name, str) or not name:
        raise ValueError("a tool has no name")
    return [(name, _schema_of(name, tool))]


def _schema_of(name: str, tool: object) -> object:
    if not isinstance(tool, dict):
        raise ValueError(f"expected {name!r} to be a tool or a schema, found {_kind(tool)}")
    if isinstance(tool.get("function"), dict):
        tool = tool["function"]
    for key in _SCHEMA_KEYS:
        if tool.get(key) is not None:
            return tool[key]
    return {} if "name" in tool and "properties" not in tool else tool


def _kind(value: object) -> str:
    kinds = {bool: "boolean", int: "integer", float: "number", str: "string", list: "array"}
    return "null" if value is None else kinds.get(type(value), "object")


def _dump(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    try:
        return json.dumps(value, sort_keys=True, separators=(",", ":"), allow_nan=False)
    except (TypeError, ValueError):
        raise ValueError(f"{value!r} is not a JSON value") from None


@dataclass
class Shape:
    """One level of a schema, with references and combinators worked out."""

    types: frozenset[str] = frozenset(TYPES)  # "number" always brings "integer" along
    # Permitted values by type; a type that is absent here is not enumerated.
    values: dict[str, frozenset[str]] = field(default_factory=dict)
    bounds: Json = field(default_factory=dict)
    children: Json = field(default_factory=dict)  # path step -> schema, not read yet
    required: frozenset[str] = frozenset()
    sources: frozenset[int] = frozenset()  # who declared the children, to notice recursion


def _step(name: object) -> str:
    return "." + re.sub(r"[.\[\\]", r"\\\g<0>", str(name))


def _typed(node: Json, key: str, kind: type, label: str) -> Any:
    value = node.get(key)
    if value is not None and not isinstance(value, kind):
        raise ValueError(f"{key!r} should be {label}, found {_kind(value)}")
    return value or kind()


def _bounds(node: Json) -> Json:
    bounds: Json = {}
    for key in APPLIES_TO:
        value = node.get(key)
        if value is None or isinstance(value, bool):
            continue
        if isinstance(value, str) and key != "pattern" and value.isdecimal():
            value = int(value)  # Gemini writes 64-bit integers as strings
        if not isinstance(value, str if key == "pattern" else (int, float)):
            raise ValueError(f"{key!r} cannot be {value!r}")
        if value != 0 or key not in ("minLength", "minItems"):
            bounds[key] = value
    for key in ("minimum", "maximum"):
        exclusive = "exclusive" + key.title()
        if node.get(exclusive) is True and key in bounds:  # the draft 4 spelling
            bounds[exclusive] = bounds.pop(key)
    return bounds


def with_integer(types: set[str]) -> frozenset[str]:
    return frozenset(types | {"integer"} if "number" in types else types)


def by_type(values: list[Any]) -> dict[str, frozenset[str]]:
    groups: dict[str, set[str]] = {}
    for text in map(_dump, values):
        groups.setdefault(_kind(json.loads(text)), set()).add(text)
    if "number" in groups:
        groups.setdefault("integer", set())
    return {kind: frozenset(group) for kind, group in groups.items() if kind != "null"}


def _own_shape(node: Json) -> Shape:
    shape = Shape(bounds=_bounds(node))
    declared = node.get("type") or []
    names = declared if isinstance(declared, list) else [declared]
    if not all(isinstance(name, str) for name in names):
        raise ValueError("'type' should be a name or a list of names")
    types = {name.lower() for name in names} - {"any", "type_unspecified"}
    if unknown := types - set(TYPES):
        raise ValueError(f"unknown type {min(unknown)!r}")
    if types:
        shape.types = with_integer(types)
    elif "properties" in node:
        shape.types = frozenset({"object"})
    values = [node["const"]] if "const" in node else _typed(node, "enum", list, "a list")
    if values:
        shape.values = by_type(values)
        null = {"null"} if None in values or "null" in types else set()
        # Gemini lists the values of a numeric enum as strings, so the two may not meet.
        listed = frozenset(shape.values.keys() | null)
        shape.types = (shape.types & listed) or listed
    if not isinstance(node.get("required"), bool):
        shape.required = frozenset(map(_step, _typed(node, "required", list, "a list")))
    for name, child in _typed(node, "properties", dict, "an object").items():
        shape.children[_step(name)] = child
    items = node.get("prefixItems", node.get("items"))
    if items not in (None, True, {}, []):
        shape.children["[]"] = {"anyOf": items} if isinstance(items, list) else items
    if shape.children:
        shape.sources = frozenset({id(node)})
    return shape


def _merged_children(shapes: list[Shape], combinator: str) -> Json:
    groups: dict[str, dict[int, object]] = {}
    for shape in shapes:
        for step, child in shape.children.items():
            groups.setdefault(step, {})[id(child)] = child
    merged: Json = {}
    for step, group in groups.items():
        children = list(group.values())
        merged[step] = {combinator: children} if len(children) > 1 else children[0]
    return merged


def _all_of(shapes: list[Shape]) -> Shape:
    merged = Shape(children=_merged_children(shapes, "allOf"))
    for shape in shapes:
        merged.types &= shape.types
        merged.required |= shape.required
        merged.sources |= shape.sources
        for kind, values in shape.values.items():
            merged.values[kind] = merged.values.get(kind, values) & values
        for key, value in shape.bounds.items():
            held: Any = merged.bounds.get(key, value)
            merged.bounds[key] = min(held, value) if key in UPPER else max(held, value)
    return merged


def _any_of(shapes: list[Shape]) -> Shape:
    """A restriction survives only if every alternative that it could apply to has it."""
    merged = Shape(frozenset(), children=_merged_children(shapes, "anyOf"))
    for shape in shapes:
        merged.types |= shape.types
        merged.sources |= shape.sources
    if objects := [shape.required for shape in shapes if "object" in shape.types]:
        merged.required = frozenset.intersection(*objects)
    for kind in merged.types:
        alike = [shape for shape in shapes if kind in shape.types]
        if all(kind in shape.values for shape in alike):
            merged.values[kind] = frozenset(v for shape in alike for v in shape.values[kind])
    for key, kinds in APPLIES_TO.items():
        alike = [shape for shape in shapes if shape.types & kinds]
        found = {shape.bounds[key] for shape in alike if key in shape.bounds}
        shared = found and all(key in shape.bounds for shape in alike)
        if shared and (len(found) == 1 or key in LOWER + UPPER):
            merged.bounds[key] = max(found) if key in UPPER else min(found)
    return merged


class _Reader:
    """Reads each node of a schema once, however many references lead to it."""

    def __init__(self, root: object) -> None:
        self.root = root
        self.read: dict[int, tuple[object, Shape]] = {}  # holding the node keeps its id unique

    def shape(self, node: object) -> Shape:
        if isinstance(node, bool):
            return Shape() if node else Shape(frozenset())
        if not isinstance(node, dict):
            raise ValueError(f"expected a schema, found {_kind(node)}")
        if id(node) not in self.read:
            self.read[id(node)] = node, Shape()  # what a reference back to this node sees
            self.read[id(node)] = node, self._combine(node)
        return self.read[id(node)][1]

    def _combine(self, node: Json) -> Shape:
        parts = [_own_shape(node), *map(self.shape, _typed(node, "allOf", list, "a list"))]
        if reference := _typed(node, "$ref", str, "a string"):
            if reference == "#" or reference.startswith("#/"):
                parts.append(self.shape(self._follow(reference)))
            else:  # never fetched, so its address stands for it
                parts.append(Shape(bounds={"ref": reference}))
        for key in ("anyOf", "oneOf"):
            if options := _typed(node, key, list, "a list"):
                parts.append(_any_of([self.shape(option) for option in options]))
        shape = _all_of(parts)
        if node.get("nullable") is True:
            shape.types |= {"null"}
        return shape

    def _follow(self, reference: str) -> object:
        node: Any = self.root
        for part in reference.split("/")[1:]:
            key = unquote(part).replace("~1", "/").replace("~0", "~")
            try:
                node = node[int(key) if isinstance(node, list) else key]
            except (LookupError, TypeError, ValueError):
                raise ValueError(f"$ref {reference!r} points at nothing") from None
        return node


def _signature(shape: Shape, need: str, cut: bool) -> str:
    types = shape.types - {"integer"} if "number" in shape.types else shape.types
    spelt = "|".join(name for name in TYPES if name in types) or "never"
    facets = {key: _dump(value) for key, value in shape.bounds.items()}
    if values := sorted(v for kind in shape.types for v in shape.values.get(kind, ())):
        facets["enum"] = f"[{','.join(values)}]"
    if cut:
        facets[CUT] = "true"
    head = [need, "any" if len(shape.types) == len(TYPES) else spelt]
    return " ".join(head + [f"{key}={facets[key]}" for key in sorted(facets)])


def _flatten(schema: object) -> dict[str, str]:
    """Walk a whole level at a time, so that where a huge schema is cut is not down to key order."""
    reader = _Reader(schema)
    root = reader.shape(schema)
    flat: dict[str, str] = {}
    parents = [("", root, root.sources)]
    for depth in range(1, _MAX_DEPTH + 1):
        level = []
        for path, parent, seen in parents:
            for step in sorted(parent.children.keys() | parent.required):
                shape = reader.shape(parent.children.get(step, True))
                level.append((path + step, shape, _need(step, parent), seen))
        size = len(flat) + sum(1 + len(shape.children) for _, shape, _, _ in level)
        full = depth == _MAX_DEPTH or size > _MAX_PATHS
        parents = []
        for path, shape, need, seen in level:
            recursive = bool(shape.sources) and shape.sources <= seen
            cut = bool(shape.children or shape.required) and (full or recursive)
            flat[path.removeprefix(".")] = _signature(shape, need, cut)
            if not cut:
                parents.append((path, shape, seen | shape.sources))
    return dict(sorted(flat.items()))


def _need(step: str, parent: Shape) -> str:
    if step == "[]":
        return "each"
    return "required" if step in parent.required else "optional"
