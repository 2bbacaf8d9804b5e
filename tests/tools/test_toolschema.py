import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from passdown.tools.schema import normalise
from passdown.tools.schema_diff import compare

TEXT = {"type": "string"}


def obj(*required, **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def changes(before, after):
    found = compare(normalise({"t": before}), normalise({"t": after}))
    return [(change.subject, change.breaking) for change in found]


def test_every_dialect_reads_alike():
    schema = obj("path", path=TEXT)
    mcp = {"name": "t", "description": "Writes", "inputSchema": schema}
    gemini = {"name": "t", "parameters": obj("path", path={"type": "STRING"})}
    for manifest in (
        mcp,
        [mcp],
        {"result": {"tools": [mcp]}},
        {"t": schema},
        {"t": mcp},
        [{"name": "t", "input_schema": schema}],
        [{"type": "function", "function": {"name": "t", "parameters": schema}}],
        {"tools": [{"functionDeclarations": [gemini]}]},
    ):
        assert normalise(manifest) == {"t": {"path": "required string"}}
    assert normalise({"name": "files", "version": "1"}) == {}


def test_the_spelling_that_seals_hold():
    item = obj("id", id={"type": "integer", "minimum": 1.0})
    schema = obj(items={"type": "array", "items": item}, **{"a.b": {"enum": ["y", "x", None]}})
    assert normalise({"t": schema})["t"] == {
        "a\\.b": 'optional string|null enum=["x","y"]',
        "items": "optional array",
        "items[]": "each object",
        "items[].id": "required integer minimum=1",
    }


def test_references_and_unions_make_no_difference():
    plain = obj(a={"type": ["null", "string"], "maxLength": 3})
    fancy = obj(a={"anyOf": [{"$ref": "#/$defs/A"}, {"type": "null"}]})
    assert changes(plain, fancy | {"$defs": {"A": TEXT | {"maxLength": 3}}}) == []


def test_cycles_and_fan_out_are_bounded():
    assert normalise({"t": obj(a={"$ref": "#"})}) == {"t": {"a": "optional object truncated=true"}}
    defs = {str(n): obj(**{k: {"$ref": f"#/$defs/{n + 1}"} for k in "abcde"}) for n in range(40)}
    assert len(normalise({"t": {"$ref": "#/$defs/0", "$defs": defs | {"40": TEXT}}})["t"]) <= 300


def test_a_rename_is_one_change():
    before, after = (normalise({"t": obj(name, **{name: TEXT})}) for name in ("path", "file"))
    assert compare(before, after) == [("t.path", "parameter path", "renamed to file", True)]


@pytest.mark.parametrize(
    ("narrow", "wide"),
    [
        (obj("a", a=TEXT), obj(a=TEXT)),
        (obj(a={"type": "integer"}), obj(a={"type": "number"})),
        (obj(a={"const": "x y"}), obj(a={"enum": ["x y", "z"]})),
        (obj(a={"enum": ["x"]}), obj(a=TEXT)),
        (obj(a={"maximum": 1}), obj(a={"maximum": 2})),
        (obj(a={"exclusiveMinimum": 0}), obj(a={"minimum": 0})),
        (obj(), obj(a=obj("b", b=TEXT))),
    ],
)
def test_only_narrowing_breaks(narrow, wide):
    assert changes(narrow, wide) == [("t.a", False)]
    assert changes(wide, narrow) == [("t.a", True)]


def test_additions_and_removals():
    assert changes(obj(), obj("a", a=TEXT)) == [("t.a", True)]
    assert [c.breaking for c in compare({"a": {}}, {"b": {}})] == [True, False]


@pytest.mark.parametrize(
    ("manifest", "cause"),
    [(3, "found integer"), ([{}], "no name"), ({"t": {"$ref": "#/x"}}, "points at nothing")],
)
def test_errors_name_the_cause(manifest, cause):
    with pytest.raises(ValueError, match=cause):
        normalise(manifest)


WORDS = st.sampled_from(["type", "properties", "items", "enum", "anyOf", "$ref", "#", "minimum"])
JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
)


@given(JSON)
def test_any_json_is_read_or_refused(value):
    for manifest in (value, {"t": obj(a=value)}):
        with contextlib.suppress(ValueError):
            assert compare(normalise(manifest), normalise(manifest)) == []
