"""Text is read as it was meant and written back as it was saved, or else refused by name."""

import codecs
import json
import subprocess
import sys

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from support.repo import READY, handoff
from support.scripted_agents import Script, add, statuses

from passdown.system.text import EncodingError, decode

RULES = {
    "shift_jis": "本番のデータベースを変更しないこと。",
    "gbk": "不要修改生产数据库。",
    "big5": "不要修改正式環境的資料庫。",
    "euc_kr": "운영 데이터베이스를 변경하지 마세요.",
    "cp1251": "Не менять рабочую базу.",
    "cp1252": "Größe nicht ändern, Übergabe prüfen.",
}
WESTERN = ["20°C", "café", "don’t", "£5", "Größe", "3–5"]
ODD = [
    "\x1b[31m",
    "\x1b$B",
    "\x07",
    "\x7f",
    "é",
    "Ã©",
    "→",
    "完",
    "\ufffd",
    "+AGE-",
    "charset=cp1251",
]
CHARACTERS = st.characters(codec="utf-8", exclude_characters="\0\r\x1a\ufeff")
LINES = st.lists(st.tuples(st.text("abé ", max_size=3), st.sampled_from(["\n", "\r\n", "\r"])))


@settings(max_examples=500)
@given(st.lists(st.sampled_from(ODD) | st.text(CHARACTERS, max_size=6), max_size=12).map("".join))
@example("a\x07")
def test_utf_8_is_never_misread(text):
    assert decode(text.encode(), "a").text == text
    assert decode(text.encode("utf-8-sig"), "a").text == text


@given(LINES, LINES, st.sampled_from(["\n", "\r\n", "\r", "", "\x1a"]), st.data())
def test_an_edit_changes_no_other_byte(before, after, end, data):
    encoding = data.draw(st.sampled_from(["utf-8", "utf-16-le", "utf-16-be", "utf-32-le"]))
    lines = [*before, ("rate = 1", "\n" if after else end), *after]
    saved = "\ufeff" + "".join(line + line_end for line, line_end in lines)
    file = decode(saved.encode(encoding), "a")
    assert file.encode(file.text) == saved.encode(encoding)
    assert file.encode(file.text.replace("= 1", "= 22")) == saved.replace("= 1", "= 22").encode(
        encoding
    )


def test_lines_keep_their_ends_when_others_come_and_go():
    file = decode(b"a\r\nb\nc\rd\r\ne\r\n", "a")
    assert file.encode("new\na\nb\nc\nd\ne\nlast\n") == b"new\r\na\r\nb\nc\rd\r\ne\r\nlast\r\n"
    assert file.encode("b\nc\ne\n") == b"b\nc\re\r\n"


@pytest.mark.parametrize("encoding", RULES)
def test_a_handoff_is_briefed_legibly_and_keeps_its_bytes(repo, encoding):
    names = [f"src/part_{n}.py" for n in range(80)]  # each lengthens the seal
    for name in names:
        repo.write(name, name)
    repo.commit()
    saved = (handoff(f"- {RULES[encoding]}") + "## Artifacts\n" + "\n".join(names)).encode(encoding)
    repo.write("SESSION.md", saved)
    repo.run("winddown")
    sealed = (repo.path / "SESSION.md").read_bytes()
    assert sealed.startswith(saved) and len(sealed) > len(saved) + 2000
    repo.commit()
    clone = repo.clone("clone")
    assert clone.outcome() == READY
    assert RULES[encoding] in clone.briefing()


@pytest.mark.parametrize("encoding", RULES)
def test_an_entry_that_the_encoding_cannot_hold_goes_to_the_register(repo, encoding):
    repo.seal(handoff("- Keep the 🚀 out of สวัสดี."))
    repo.write("SESSION.md", saved := handoff(f"- {RULES[encoding]}").encode(encoding))
    repo.run("winddown")
    assert (repo.path / "SESSION.md").read_bytes().startswith(saved)
    assert "Keep the 🚀 out of สวัสดี." in repo.briefing()


@pytest.mark.parametrize(
    ("rule", "encoding"),
    [("依存関係を更新しました", "shift_jis"), ("继续测试", "gbk")],
)
def test_words_that_fit_several_encodings_are_refused(repo, rule, encoding):
    repo.write("SESSION.md", saved := handoff(f"- {rule}").encode(encoding))
    for command in ("winddown", "standup"):
        said = repo.run(command, code=2).stderr
        assert "SESSION.md is not UTF-8" in said and "Save it as UTF-8" in said
    assert (repo.path / "SESSION.md").read_bytes() == saved


def test_the_seal_settles_an_encoding_that_the_bytes_leave_open(repo):
    repo.seal(handoff("- 依存関係を更新しました"))
    repo.write("SESSION.md", repo.read("SESSION.md").encode("shift_jis"))
    assert repo.outcome() == READY
    assert "依存関係を更新しました" in repo.briefing()


def test_a_note_that_the_register_cannot_hold_is_refused(repo):
    repo.write(".passdown/register.md", saved := f"- {RULES['cp1251']}\r\n".encode("cp1251"))
    said = repo.run("note", "constraint", "Keep the 🚀.", code=2).stderr
    assert "register.md is saved as Windows-1251, which cannot hold `🚀`" in said
    assert (repo.path / ".passdown/register.md").read_bytes() == saved


def test_byte_order_and_mixed_line_ends_outlast_a_wind_down(repo):
    text = handoff("- Keep the café open.").replace("\n", "\r\n", 3).replace("\n##", "\r##", 1)
    repo.write("SESSION.md", saved := codecs.BOM_UTF16_BE + text.encode("utf-16-be"))
    repo.run("winddown")
    assert (repo.path / "SESSION.md").read_bytes().startswith(saved)
    assert repo.outcome() == READY


@pytest.mark.parametrize("words", WESTERN)
def test_a_little_windows_1252_opens_in_every_kind_of_file(repo, words):
    add(repo, "A")
    task = json.loads(repo.read(".passdown/tasks/A.json")) | {"title": f"Task {words}"}
    files = {
        "passdown.toml": f'goal = "Goal {words}"\n',
        ".passdown/register.md": f"- Entry {words}\n",
        ".passdown/tasks/A.json": json.dumps(task, ensure_ascii=False),
        "SESSION.md": handoff(f"- Rule {words}"),
    }
    for name, text in files.items():
        repo.write(name, text.encode("cp1252"))
    repo.run("note", "constraint", "Keep the crème.")
    repo.run("winddown")
    briefing = repo.briefing()
    for kind in ("Goal", "Entry", "Task", "Rule"):
        assert f"{kind} {words}" in briefing
    for name, text in files.items():
        assert (repo.path / name).read_bytes().startswith(text.encode("cp1252"))


def test_a_run_stops_and_loses_nothing_when_the_handoff_cannot_hold_its_section(repo):
    repo.seal(handoff(f"- {RULES['cp1251']}").encode("cp1251"))
    repo.run("task", "add", "Launch 🚀", "--id", "A", "--check", "test -f A.txt")
    add(repo, "B")
    repo.commit()
    saved = (repo.path / "SESSION.md").read_bytes()
    agent = Script(repo)
    said = agent.run(code=2).stderr
    assert "SESSION.md is saved as Windows-1251, which cannot hold `🚀`" in said
    assert (repo.path / "SESSION.md").read_bytes() == saved
    assert repo.read("A.txt") == "ok\n"
    assert agent.calls("B") == 0

    repo.write("SESSION.md", saved.decode("cp1251"))
    agent.run()
    assert statuses(repo) == {"A": "done", "B": "done"}
    assert repo.git("show", "HEAD:A.txt") == "ok"
    assert RULES["cp1251"] in repo.read("SESSION.md")


def test_a_character_with_two_spellings_is_not_respelt():
    saved = RULES["shift_jis"].encode("cp932") * 3 + b"\x87\x90"  # Python writes this as 81 E0
    file = decode(saved, "a.txt")
    with pytest.raises(EncodingError, match=r"a\.txt holds Shift-JIS"):
        file.encode(file.text + "\n")


def test_a_guessed_encoding_takes_only_ascii():
    saved = "/* 依存関係を更新しました */ rate = 1\n".encode("shift_jis")
    file = decode(saved, "a.c", guess=True)
    assert file.encode(file.text.replace("= 1", "= 2")) == saved.replace(b"= 1", b"= 2")
    with pytest.raises(EncodingError, match="only ASCII"):
        file.encode(file.text + "§")


def hook_imports(repo, event):
    command = [sys.executable, "-X", "importtime", "-m", "passdown", "hook", "claude"]
    fields = {"session_id": "s", "cwd": str(repo.path), "hook_event_name": event, "prompt": "Go."}
    done = subprocess.run(
        command, cwd=repo.path, input=json.dumps(fields), capture_output=True, text=True, check=True
    )
    return done.stderr


def test_hooks_do_not_load_the_library_for_files_that_were_read_before(repo):
    repo.write("passdown.toml", f'goal = "{RULES["cp1252"]}"\n'.encode("cp1252"))
    repo.run("note", "constraint", "Keep amounts in whole cents.")
    repo.seal()
    repo.commit()
    for event in ("SessionStart", "UserPromptSubmit", "Stop"):
        assert "charset_normalizer" not in hook_imports(repo, event)
    before = repo.briefing()
    (repo.path / ".git/passdown/readings/charsets.json").write_bytes(b"\xff{")
    assert "charset_normalizer" in hook_imports(repo, "SessionStart")
    assert RULES["cp1252"] in before and RULES["cp1252"] in repo.briefing()


@pytest.mark.parametrize(
    ("text", "fix"),
    [
        ("goal = “Mail”", "curly quotes"),
        ('goal =\xa0"José’s mail"', "no-break space"),
        ('```toml\ngoal = "José’s mail"', "Correct that line"),
    ],
)
def test_advice_on_pasted_settings_is_about_the_fault(repo, text, fix):
    repo.write("passdown.toml", text + "\n")
    assert fix in repo.run("check", code=2).stderr


def test_utf_8_with_a_stray_byte_opens_and_keeps_its_bytes(repo):
    saved = handoff("- Keep it open.", "## Log\r\ncut @\r\n").encode().replace(b"@", b"\x92")
    repo.write("SESSION.md", saved)
    repo.run("winddown")
    assert (repo.path / "SESSION.md").read_bytes().startswith(saved)
    assert "Keep it open." in repo.briefing()
