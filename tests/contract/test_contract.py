import json

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

import passdown
from passdown.contract.authority import Authority, covers
from passdown.contract.entries import KINDS, Entry, entries_of
from passdown.contract.fields import LIST_FIELDS, Contract
from passdown.contract.globs import path_matches
from passdown.contract.permissions import stated_permissions
from passdown.handoff.document import Handoff, as_markdown
from passdown.handoff.register import Register
from passdown.handoff.seal import Grant, Seal

PARTS = st.sampled_from(["a", "ab", "b.py", "*", "**", "a*", "*.py"])
GLOBS = st.lists(PARTS, min_size=1, max_size=3).map("/".join)
PATHS = ["a", "ab", "b.py", "a/a", "a/b.py", "ab/a", "ab/a/b.py", "a/ab/b.py", "c/a"]
RULES = GLOBS.map("write:{}".format) | st.sampled_from(
    ["write", "run", "network", "run:git*", "run:git push*", "tool:*", "tool:mail"]
)
AUTHORITIES = st.builds(
    Authority, st.lists(st.lists(RULES, max_size=3), max_size=2), st.lists(RULES, max_size=2)
)
AWKWARD = ["## Decisions", "-->", "<!--", "```", "- ", "\n", "None.", "Risk: ", "Failed: ", "1. "]
AWKWARD += ["<<<<<<< HEAD", "|", "---", "\r", " <!-- {", "unknown", "word ", "\\"]
TEXT = st.lists(st.sampled_from(AWKWARD) | st.text(max_size=6), max_size=4).map("".join)
ITEMS = st.lists(TEXT | st.fixed_dictionaries({"text": TEXT, "status": TEXT}), max_size=3)
CONTRACTS = st.fixed_dictionaries(
    {
        "goal": TEXT.map("Ship {}".format),
        **dict.fromkeys(LIST_FIELDS, ITEMS | st.just("unknown")),
        "toolConfig": st.fixed_dictionaries(dict.fromkeys(("name", "version", "mode"), TEXT)),
        "projectState": st.fixed_dictionaries(dict.fromkeys(("kind", "value", "checkedAt"), TEXT)),
    },
    optional={"status": TEXT, "next": TEXT, "happened": ITEMS, "failed": ITEMS, "custom": ITEMS},
)


def writable(authority):
    def matches(rules, path):
        globs = [rule[6:] or "**" for rule in rules if rule.startswith("write")]
        return any(path_matches(glob, path) for glob in globs)

    allowed = [path for path in PATHS if all(matches(rules, path) for rules in authority.allow)]
    return {path for path in allowed if not matches(authority.deny, path)}


@given(AUTHORITIES, AUTHORITIES, RULES)
def test_combining_authorities_only_narrows(a, b, rule):
    assert writable(a & b) == writable(a) & writable(b)
    assert (a & b).holds(rule) == (a.holds(rule) and b.holds(rule))
    assert a & b == b & a
    assert a & a == a & Authority() == Grant.of(a).authority == a
    assert not (a & b).gains_over(a)


@given(st.lists(RULES, max_size=3), st.lists(RULES, max_size=2), AUTHORITIES)
def test_wider_settings_are_always_noticed(allow, deny, earlier):
    now = Authority([allow], deny)
    assert now.gains_over(earlier) or writable(now) <= writable(earlier)


def test_lifting_a_denial_is_a_gain_only_where_it_could_apply():
    now = Authority([["write:src/**"]])
    assert now.gains_over(now & Authority(deny=["write:*.lock"])) == ["write:*.lock"]
    assert now.gains_over(now & Authority(deny=["write:docs/**"])) == []


@given(GLOBS, GLOBS)
def test_a_rule_covers_only_what_it_matches(wide, narrow):
    beyond = [p for p in PATHS if path_matches(narrow, p) and not path_matches(wide, p)]
    assert not (covers(f"write:{wide}", f"write:{narrow}") and beyond)


@given(CONTRACTS)
def test_a_contract_survives_json(data):
    jsonschema.validate(data, passdown.schema())
    assert Contract.from_json(json.loads(json.dumps(data))).to_json() == data


@given(CONTRACTS)
def test_a_contract_survives_markdown(data):
    contract = Contract.from_json(data)
    draft = as_markdown(contract, "SESSION.md")
    seal = Seal(time="", revision="", authority=Grant(), exact=draft.exact).finished()
    read = Handoff(draft.sealed_with(seal), "SESSION.md")
    assert not read.conflicted
    assert read.contract.to_json() == data


@given(st.sampled_from(KINDS), TEXT, TEXT)
def test_an_entry_survives_the_register(tmp_path, kind, text, path):
    entry = Entry(kind, " ".join(f"{text} x".split()), "agent", "2026-01-01", path.strip())
    register = Register(tmp_path)
    register.put(entry)
    assert Register(tmp_path, register.text).entries == [entry]


def test_a_risk_stands_among_the_constraints():
    entries = entries_of(Contract(constraints=["**Risk:** no test", "Keep it"]))
    assert [(e.kind, e.text) for e in entries] == [("risk", "no test"), ("constraint", "Keep it")]


@pytest.mark.parametrize(
    ("wording", "meaning"),
    [
        ("Read-only.", "read-only"),
        ("**Mode:** read only", "read-only"),
        ("**read-only**", "read-only"),
        ("read", "read-only"),
        ("read-write", "read-write"),
        ("No network", "read-write; never network"),
        ("Deny `run:git push*`", "read-write; never run:git push*"),
        ("deny write:**/*.lock", "read-write; never write:**/*.lock"),
        ("**Never:** write:**", "read-write; never write:**"),
        ("**Deny**: `network` and `tool:mail`", "read-write; never network, tool:mail"),
        ("Only write:docs/**, run:pytest*", "only run:pytest*, write:docs/**"),
    ],
)
def test_permission_wording(wording, meaning):
    stated = stated_permissions(Contract(permissions=[wording]))
    assert (stated.authority.describe(), stated.advice) == (meaning, [])


@pytest.mark.parametrize("wording", ["Ask before pushing", "Never run the importer", "run: tests"])
def test_other_wording_is_advice(wording):
    assert stated_permissions(Contract(permissions=[wording])) == (Authority(), [wording])


@pytest.mark.parametrize(
    ("glob", "matching", "other"),
    [
        ("docs", "docs/a/b.md", "docs2/a.md"),
        ("./docs/", "docs/a.md", "a/docs/a.md"),
        ("*.lock", "a/b/uv.lock", "uv.locked"),
        ("src/*.py", "src/a.py", "src/b/a.py"),
        ("src/**/a.py", "src/a.py", "lib/src/a.py"),
        ("app/[id]/page.tsx", "app/[id]/page.tsx", "app/x/page.tsx"),
    ],
)
def test_globs(glob, matching, other):
    assert path_matches(glob, matching)
    assert not path_matches(glob, other)
