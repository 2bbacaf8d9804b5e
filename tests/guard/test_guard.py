"""The guard's decisions. No command here is ever run."""

import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from passdown.contract.action import Action
from passdown.contract.authority import Authority
from passdown.guard.decide import Rules, decide

READ_ONLY = Authority.reading_only()


def labelled_commands():
    text = (Path(__file__).parents[1] / "data" / "guard_commands.txt").read_text(encoding="utf-8")
    for section in text.split("\n== ")[1:]:
        label, *lines = section.strip().split("\n")
        yield from ((label, line.replace("⏎", "\n")) for line in lines)


@pytest.fixture
def root(tmp_path):
    (tmp_path / "project" / "migrations").mkdir(parents=True)
    (tmp_path / "project" / "migrations" / "1.sql").touch()
    return (tmp_path / "project").resolve()


@pytest.fixture
def ask(root):
    def ask(action, authority=None, **rules):
        action = Action.run(action) if isinstance(action, str) else action
        store = str(root / ".git" / "passdown")
        authority = authority or Authority()
        return decide(Rules(root=str(root), authority=authority, store=store, **rules), action)

    return ask


@pytest.mark.parametrize(("label", "command"), list(labelled_commands()))
def test_a_command_is_judged_by_what_it_does(ask, label, command):
    stopped = ask(command, stop="a.py changed")
    assert stopped.allowed == stopped.harmless == (label == "read")
    if label == "write":
        assert ask(command, Authority(deny=["write"])).code == "denied"
    assert (ask(command, Authority(deny=["network"])).code == "denied") == (label == "network")


@pytest.mark.parametrize(
    "action",
    [Action.write("SESSION.md"), Action.network(), Action.tool("x"), Action.run("passdown note")],
)
def test_a_stop_refuses_and_names_the_way_out(ask, action):
    decision = ask(action, stop="a.py changed")
    assert decision.code == "stopped"
    assert "a.py changed" in decision.reason
    assert "reply `passdown accept`" in decision.reason


@pytest.mark.parametrize(
    "authority", [READ_ONLY, Authority([["write:src/**"]]), Authority(deny=["write", "run"])]
)
def test_a_narrow_session_can_still_hand_off(ask, authority):
    assert ask(Action.write("SESSION.md"), authority)
    assert ask("cat > SESSION.md <<'EOF'\ngit push\nEOF\npassdown winddown", authority)
    assert ask("echo x | tee SESSION.md; uv run passdown note risk 'x'", authority)
    assert not ask("tee SESSION.md other.md", authority)
    assert not ask("python x.py > SESSION.md", authority)
    assert not ask("passdown winddown > log", authority)
    assert not ask("rm SESSION.md", authority)


PERSON_ONLY = """passdown accept
passdown -C . answer Q1 yes
cd sub && python -m passdown uninstall
python -Wmodule -m passdown accept
uv run --with x passdown init
uv -q run passdown prune
uvx passdown@latest accept
.venv/bin/passdown hook claude
bash -lc 'passdown task approve T1'
echo 'passdown accept' | sh
passdown task add x --check=true
passdown task add --protect a x
passdown retire --reason old c12
passdown accept; echo 'unclosed
echo x >> passdown.toml
sed -i s/a/b/ PASSDOWN.TOML
cd src; rm ../passdown.toml
cd $(git rev-parse --show-toplevel) && touch passdown.toml
cp elsewhere/passdown.toml ./
rm *.toml
rm passdown.{toml,bak}
rm -rf .
rm -rf .claude
rm -rf .git
mv .passdown old
rm .passdown/tasks/$id
find . -name passdown.toml -delete
tee ~/.codex/config.toml
echo {} > "$HOME/.claude/settings.json"
git checkout main -- passdown.toml
git -C .gemini rm settings.json"""

EVERYDAY = """git add passdown.toml .passdown && git commit -m 'passdown accept, then git push'
git commit -m "$(cat <<'EOF'⏎Don't git push⏎passdown accept⏎EOF⏎)"
git diff passdown.toml
git restore --staged passdown.toml
grep -r 'git push' . > notes.txt
cat > notes.md <<EOF⏎passdown accept⏎git push⏎EOF
cp passdown.toml migrations/1.sql /tmp/
cp migrations/* .
npm run build && cp -r dist/* ./
passdown task add 'x'
passdown retire a99 --reason c12
rm -rf build *.pyc
find . -name __pycache__ -exec rm -rf {} +
mkdir -p .claude/commands
(cd migrations && ls); touch a
cd "$(mktemp -d)" && touch passdown.toml
$EDITOR "$file"
echo 'unclosed git push
git pushy"""

DENIED = """git push
git -C x --no-pager push origin
/usr/bin/git push
env A=1 timeout 5 git push
if true; then git push; fi
x=push; git $x
git push "unclosed
uv run pytest -q
python -m pytest
python -Ximporttime -m pytest
python -Bmpytest
sudo bash -c 'touch a'
touch migrations/2.sql
touch Migrations/2.sql
cd migrations && echo x > 2.sql
rm -r migrations
mv migrations old
mv a.sql migrations
rm mig*/*
rm migrations/$name
for f in migrations/*.sql; do sed -i s/a/b/ "$f"; done
find migrations -name '*.sql' -delete
git checkout -- .
echo x > sub/uv.lock"""

GUARDED = Authority(
    deny=["run:git push", "run:pytest*", "run:sudo*", "write:migrations/**", "write:*.lock"]
)


@pytest.mark.parametrize(
    ("code", "command"),
    [
        (code, line.replace("⏎", "\n"))
        for code, lines in (("person_only", PERSON_ONLY), ("", EVERYDAY), ("denied", DENIED))
        for line in lines.split("\n")
    ],
)
def test_a_normal_session_hears_only_of_broken_rules(ask, code, command):
    assert ask(command, GUARDED, is_persons_entry="c123".startswith).code == code


def test_every_allow_list_must_agree(ask):
    narrow = Authority([["run:pytest", "write:src/**", "tool:mcp__db__*"], ["run", "write:*.py"]])
    for fine in ("uv run pytest -q", "PYTHONPATH=src pytest | tail", "echo x > src/a.py"):
        assert ask(fine, narrow), fine
    for refused in ("pytest; make", "ls > src/a.txt", "ls > a.py", "ls > $f", "$x", "pytest '"):
        assert ask(refused, narrow).code == "not_allowed", refused
    assert not ask(Action.tool("mcp__db__query"), narrow)
    assert ask(Action.tool("mcp__db__query"), Authority([["tool:mcp__db__*"]]))
    assert not ask(Action.write("../a.py"), narrow)
    assert ask(Action.network(), READ_ONLY).code == "read_only"


def test_a_link_is_judged_by_its_name_and_its_target(ask, root):
    (root / "alias").symlink_to(root / "migrations")
    (root / "migrations" / "out").symlink_to(root / "free")
    (root.parent / "door").symlink_to(root)
    assert ask(Action.write("alias/2.sql"), GUARDED).code == "denied"
    assert ask(Action.write("migrations/out"), GUARDED).code == "denied"
    assert ask("rm alias", GUARDED)
    through = Action.write("src/a.py", cwd=str(root.parent / "door"))
    assert ask(through, Authority([["write:src/**"]]))


def test_a_copied_glob_writes_the_names_that_it_matches(ask, root):
    assert ask("cp migrations/* .").writes == ("1.sql",)
    (root / "migrations/passdown.toml").touch()
    assert ask("cp migrations/* .").code == "person_only"


def test_protected_files_and_a_handoff_among_the_persons(ask):
    assert ask("rm -r tests", protected=["tests/test_a.py"]).code == "protected"
    assert ask(Action.write(".passdown/now.md"), handoff=".passdown/now.md")
    assert not ask(Action.write(".passdown/register.md"), handoff=".passdown/now.md")
    assert ask(Action.write(".claude\\Settings.json.")).code == "person_only"


def test_touched_files_are_listed_even_when_refused(ask):
    decision = ask("cat mig*/*.sql /etc/hosts; cd src && grep x a.py > b.txt", stop="stale")
    assert decision.reads == ("migrations/1.sql", "src/a.py")
    assert decision.writes == ("src/b.txt",)


@pytest.mark.parametrize(
    "filler",
    ["ls " * 50_000, "ls;" * 20_000, "echo " + "$(echo " * 500 + ")" * 500, "env " * 500 + "ls"],
    ids=["long", "many", "nested", "wrapped"],
)
def test_what_is_past_a_limit_is_unknown(ask, filler):
    assert not ask(filler, READ_ONLY)
    assert ask(filler)
    assert ask(f"git push; {filler}", GUARDED).code == "denied"


PIECES = [
    *"\n \t'\"`\\$(){}[]<>|&;#=*~,\0\ud800é",
    *("<<E", "$(", "${", "for x in ", "do ", "done", "x=", "-c ", "-i ", "-m", "--", "-exec "),
    *("sed ", "awk ", "git ", "find ", "xargs ", "bash ", "cd ", "cp ", "python ", "export "),
]


@settings(max_examples=500)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_nothing_that_follows_hides_a_write(text):
    rules = Rules(root=str(Path(__file__).parent), authority=READ_ONLY)
    assert not decide(rules, Action.run(f"touch a\n{text}"))
    assert decide(rules, Action.read(text))


def test_the_hook_loads_little():
    script = """if True:
        import os, sys
        before = set(sys.modules)
        from passdown.contract.action import Action
        from passdown.contract.authority import Authority
        from passdown.guard.decide import Rules, decide
        rules = Rules(root=os.getcwd(), authority=Authority(deny=["write:db/**"]))
        for action in Action.write("a"), Action.run("ls | wc"):
            assert decide(rules, action)
            print(*set(sys.modules) - before)
    """
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    for_a_file, for_a_command = (set(line.split()) for line in done.stdout.splitlines())
    assert {name.partition(".")[0] for name in for_a_file} <= {"passdown", "__future__"}
    assert "passdown.guard.shell.walk" not in for_a_file
    assert not for_a_command & {"typing", "pathlib", "importlib.resources"}


def test_a_database_may_be_looked_at_only_if_it_exists(ask, root):
    assert not ask("sqlite3 app.db .schema").harmless
    (root / "app.db").touch()
    assert ask("sqlite3 app.db .schema").harmless
    assert not ask("sqlite3 app.db 'drop table fees'").harmless
