"""Bad input works, or gets one message that names the cause. A traceback fails `Repo.run`."""

import json

import pytest
from support.repo import MISSING, READY, handoff

RULE = "Never recompute the fee in a template."
REGISTER = ".passdown/register.md"
READERS = ("standup", "check", "winddown", "status", "export", "accept")


def refused(repo, *args, saying, code=2, stdin=None):
    result = repo.run(*args, code=code, stdin=stdin)
    assert saying in result.stderr
    assert not result.stdout
    assert len(result.stderr.splitlines()) == 2  # the cause, and the next step


def in_force(repo):
    return {(entry["kind"], entry["text"]) for entry in repo.json("status")["entries"]}


@pytest.mark.parametrize(
    ("name", "content", "saying"),
    [
        ("passdown.toml", "goal = ", "not valid TOML"),
        ("passdown.toml", "goal = “Fees”", "curly quotes"),
        ("passdown.toml", "<<<<<<< HEAD\n=======\n>>>>>>> other\n", "not valid TOML"),
        ("passdown.toml", "goal = 3", "`goal`"),
        ("passdown.toml", "cheks = []", "Did you mean `checks`"),
        ("passdown.toml", '[policy]\nstale = "nevr"', "Did you mean `never`"),
        ("passdown.toml", '[policy]\ngoal = "x"', "above the first [table]"),
        ("passdown.toml", '[permissions]\ndeny = ["git push"]', "is not a rule"),
        ("passdown.toml", "[tools.files]", "does not say how"),
        ("passdown.toml", 'handoff = "a\\u0000b"', "`handoff`"),
        ("passdown.toml", 'revision = "a\\u0000b"', "`revision`"),
        ("passdown.toml", "format = 2", "format version 2"),
        ("passdown.toml", b"\x89PNG\0\0\0\1", "binary"),
        ("SESSION.md", b"\x89PNG\0\0\0\1", "binary"),
        ("SESSION.md", '{"goal": "x",', "line 1"),
        ("SESSION.md", '{"goal": ' + "[" * 5000 + "]" * 5000 + "}", "nested"),
        ("SESSION.md", '{"goal": 3}', "not a valid contract"),
        ("SESSION.md", "x" * 1_100_000, "larger than"),
        ("SESSION.md", handoff() + "<!-- passdown seal v2\n{}\n-->\n", "format version 2"),
    ],
    ids=lambda value: ascii(value[:24]),
)
def test_an_unreadable_file_is_named_and_left_alone(sealed, name, content, saying):
    sealed.write(name, content)
    before = (sealed.path / name).read_bytes()
    for command in READERS:
        refused(sealed, command, saying=saying)
    assert (sealed.path / name).read_bytes() == before


@pytest.mark.parametrize(
    ("content", "saying"), [("<!-- passdown register v2 -->\n", "version 2"), (b"\0\0\1", "binary")]
)
def test_an_unreadable_register(sealed, content, saying):
    sealed.write(REGISTER, content)
    for args in (["standup"], ["winddown"], ["note", "risk", "x"]):
        refused(sealed, *args, saying=saying)


@pytest.mark.parametrize(
    ("text", "saying", "code"),
    [
        ("", "empty", 1),
        ('{"goal": "x"}', "lacks decisions", 1),
        ('{"goal": "x",}', "not valid JSON", 2),
        ('[{"goal": "x"}]', "not a JSON object", 2),
        (b"\0\1\2", "binary", 2),
        ("<<<<<<< HEAD\na\n=======\nb\n>>>>>>> other\n", "conflict", 1),
    ],
)
def test_a_bad_source_leaves_the_handoff_alone(sealed, text, saying, code):
    before = sealed.read("SESSION.md")
    refused(sealed, "winddown", "--from", "-", stdin=text, saying=saying, code=code)
    assert sealed.read("SESSION.md") == before


def test_paths_that_lead_nowhere(repo):
    refused(repo, "winddown", saying="no SESSION.md")
    refused(repo, "winddown", "--from", "gone.json", saying="gone.json")
    refused(repo, "check", "--handoff", "billing", saying="billing")
    refused(repo, "check", "-C", str(repo.path / "gone"), saying="not a folder")


def test_no_git_on_path(sealed, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    for command in READERS:
        refused(sealed, command, saying="git is not on PATH")


def test_an_error_is_json_when_json_was_asked_for(repo):
    assert set(json.loads(repo.run("winddown", "--json", code=2).stdout)) == {"error", "fix"}


def test_conflict_markers_stop_unless_they_are_a_fenced_example(sealed):
    markers = "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> other\n"
    sealed.write("SESSION.md", handoff(more=markers))
    assert sealed.outcome(command="check") == MISSING
    sealed.seal(handoff("None.", more=f"## Example\n```\n{markers}```\n"))
    assert sealed.outcome() == READY


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_handoff_keeps_the_form_that_it_was_saved_in(repo, encoding, newline):
    saved = handoff("- Bill the café in €.").replace("\n", newline).encode(encoding)
    repo.seal(saved)
    assert (repo.path / "SESSION.md").read_bytes().startswith(saved)
    assert in_force(repo) == {("constraint", "Bill the café in €.")}
    assert repo.findings() == set()


@pytest.mark.parametrize(
    "text",
    [
        handoff(f"{RULE}\n---\n"),
        handoff(next_step="Run this:\n```sh\npytest"),
        handoff(f"• {RULE}"),
        handoff(f"1. {RULE}"),
        handoff().replace(" ", "\xa0"),
        handoff().replace("## Constraints", "\x1b[32m## Constraints\x1b[0m"),
        handoff(f"<!-- a hint -->\n    - {RULE}"),
        handoff().replace("## Constraints and risks", "Constraints\n-----------"),
    ],
)
def test_loose_markdown_loses_no_rule(repo, text):
    repo.seal(text)
    assert in_force(repo) == {("constraint", RULE)}


@pytest.mark.parametrize(
    "text",
    [
        "- constraint: One.\n- risk: Two.\n",
        "  - constraint: One.\n  - risk: Two.\n",
        "Notes\n  - One.\n  - risk: Two.\n",
        "- One.\n  - risk: Two.\n",
        "\x1b[32m- constraint: One.\x1b[0m\n-\xa0risk:\xa0Two.\n",
        "Constraint: One.\nRisk: Two.\n",
        "## Constraints\n  * One.\n## Risks\n1. Two.",
        "<<<<<<< HEAD\n- One.\n=======\n- **Risk:** Two.\n>>>>>>> other\n",
    ],
)
def test_a_register_as_people_type_it(repo, text):
    repo.write(REGISTER, text)
    repo.run("note", "decision", "Three.")
    assert in_force(repo) == {("constraint", "One."), ("risk", "Two."), ("decision", "Three.")}
    assert repo.read(REGISTER).startswith(text)


def test_text_cannot_drive_the_terminal(repo):
    repo.seal(handoff("- Keep \x1b[2Jit."))
    assert "\\x1b[2J" in repo.run("standup").stdout
