"""The hooks go round some packages, to save their import. They must agree with those packages."""

import json
import subprocess
import sys

import psutil
import pytest
import tree_sitter
import tree_sitter_bash
from hypothesis import given
from hypothesis import strategies as st

from passdown.store import fast_json
from passdown.system.ancestors import ancestors, described


def nested(leaves):
    return st.recursive(leaves, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner))


SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()
COMMANDS = [
    "cd src && grep -rn 'late fee' . | sort > /tmp/fees.txt; git log -3 2>&1",
    'for f in *.py; do sed -i "s/é/$(date)/" "$f"; done',
    "cat <<END > notes.md\n${HOME:-x}\nEND\n",
    "echo 'never closed",
]
# In a new process, since the short cut is taken only while the packages are not loaded.
PARSE = """
import sys
from passdown.guard.shell.syntax import parse
for command in sys.argv[1:]:
    print(parse(command.encode()))
assert not {"tree_sitter", "tree_sitter_bash"} & set(sys.modules), "no short cut"
"""


@given(nested(SCALARS), st.booleans(), st.sampled_from([None, 1]))
def test_json_is_read_alike(value, ascii_only, indent):
    text = json.dumps(value, ensure_ascii=ascii_only, indent=indent)
    assert repr(fast_json.loads(text)) == repr(json.loads(text))


@given(nested(st.text()))
def test_json_is_written_alike(value):
    assert fast_json.dumps(value) == json.dumps(value, separators=(",", ":"))


@pytest.mark.parametrize("text", ["", "{", '{"a":}', "[1,]", "{} {}", "'a'", '"\\x"', "nul"])
def test_what_is_not_json_is_refused_alike(text):
    for loads in (json.loads, fast_json.loads):
        with pytest.raises(ValueError):
            loads(text)


def test_shell_is_parsed_alike():
    parser = tree_sitter.Parser(tree_sitter.Language(tree_sitter_bash.language()))
    expected = [str(parser.parse(command.encode()).root_node) for command in COMMANDS]
    done = subprocess.run([sys.executable, "-c", PARSE, *COMMANDS], capture_output=True, text=True)
    assert (done.stderr, done.stdout.splitlines()) == ("", expected)


def test_the_parent_process_is_read_alike():
    ours, theirs = next(ancestors()), described(psutil.Process().parent())
    assert (ours.pid, ours.arguments[:1]) == (theirs.pid, theirs.arguments[:1])
    assert ours.started == pytest.approx(theirs.started, abs=1.5)
    assert theirs.name.startswith(ours.name)  # the kernel keeps 15 characters
