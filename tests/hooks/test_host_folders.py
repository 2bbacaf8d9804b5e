"""All that is particular to a host is in its folder and its row of the table."""

import re
from pathlib import Path

import pytest

import passdown
from passdown.hosts.setup import setup_of
from passdown.hosts.table import HOSTS

SOURCE = Path(passdown.__file__).parent
# These know a name for another reason than that we run in that host.
OTHER_REASONS = {
    "base/secrets/nearby.py": "the prefix of a payment's id, pi_",
    "handoff/foreign/discover.py": "other tools' handoff files, such as claude-progress.txt",
    "tools/schema.py": "the schema dialect of Google's model API",
}
# In a command's help, an example has to name some host.
HELP_EXAMPLE = re.compile(r"^ {6}passdown .*", re.MULTILINE)


def hosts_named(text):
    """In code, strings and comments alike: by itself, in snake_case or in CamelCase."""
    words = re.findall(r"[a-z]+", text.lower())
    words += [word.lower() for word in re.findall(r"[A-Z][a-z]+", text)]
    # A short name would be found inside other words.
    return {name for name in HOSTS if name in words or (len(name) > 4 and name in text.lower())}


def test_a_name_is_found_however_it_is_spelt():
    text = "CLAUDECODE; _codex_hash; class GeminiStream; # OpenCode"
    assert hosts_named(text) == {"claude", "codex", "gemini", "opencode"}
    assert hosts_named("class PiStream") == hosts_named("PI_OFFLINE") == {"pi"}
    assert hosts_named("pip, api, Pipe and pid") == set()


def test_no_host_is_named_outside_its_folder_and_the_table():
    found = {}
    for path in [*SOURCE.rglob("*.py"), *SOURCE.rglob("*.js")]:
        name = path.relative_to(SOURCE).as_posix()
        text = path.read_text(encoding="utf-8")
        if name.startswith("cli/"):
            text = HELP_EXAMPLE.sub("", text)
        strangers = {host for host in hosts_named(text) if not name.startswith(f"hosts/{host}/")}
        if strangers:
            found[name] = strangers
    assert set(found) == {"hosts/table.py", *OTHER_REASONS}, found


def test_each_folder_has_a_row():
    folders = {path.parent.name for path in SOURCE.glob("hosts/*/__init__.py")}
    assert folders == set(HOSTS)


@pytest.mark.parametrize("name", HOSTS)
def test_a_folder_has_all_that_is_asked_of_it(name):
    host = HOSTS[name]
    events = host.load("events")
    setup = setup_of(name)
    assert {"KINDS", "READERS", "parse", "render"} <= set(dir(events))
    assert callable(host.load("driver").prepare)
    assert {"find", "launch"} <= set(dir(host.load("conversation")))
    assert setup.name == name
    assert bool(setup.events) != bool(setup.plugin)
    assert set(setup.events) <= set(events.KINDS)
    assert host.has_transcript == (SOURCE / "hosts" / name / "transcript.py").exists()
