import shlex
import sys

import pytest
from support.repo import PASSDOWN
from support.scripted_agents import JOBS, SOLVES, Script, add, assert_tidy, results, statuses


def test_what_nothing_proves_is_claimed_and_unblocks_dependants(repo):
    add(repo, "A", check="")
    add(repo, "B", check="true", options=("--after", "A"))
    add(repo, "C", options=("--after", "B"))
    Script(repo).run()
    assert statuses(repo) == {"A": "claimed", "B": "claimed", "C": "done"}
    repo.run("task", "approve", "A")
    repo.run("task", "approve", "B")
    assert statuses(repo) == {"A": "claimed", "B": "done", "C": "done"}


def test_a_standard_check_must_pass_too(repo):
    repo.write("passdown.toml", 'checks = ["test ! -f A.txt"]\n')
    add(repo, "A")
    Script(repo).run("--attempts", "1", code=1)
    assert "`test ! -f A.txt` failed" in repo.run("task", "show", "A").stdout


def test_a_check_that_times_out_spends_an_attempt_and_one_that_cannot_run_does_not(repo):
    add(repo, "A", check="no-such-program")
    add(repo, "B", check="sleep 20")
    agent = Script(repo)
    agent.run("--attempts", "1", "--check-timeout", "0.2", code=1)
    assert statuses(repo) == {"A": "open", "B": "stuck"}
    assert (agent.calls("A"), results(repo, "B")) == (0, ["timed out"])


def test_three_stuck_tasks_halt_the_run(repo):
    add(repo, *"ABCD")
    Script(repo, "").run("--attempts", "1", code=1)
    assert list(statuses(repo).values()) == ["stuck", "stuck", "stuck", "open"]


def test_a_stop_starts_no_session(sealed):
    add(sealed, "A")
    sealed.write("templates/reminder.txt", "a teammate's\n")
    sealed.commit()
    agent = Script(sealed)
    agent.run(code=3)
    assert agent.calls("A") == 0
    sealed.run("accept")
    agent.run()


@JOBS
@pytest.mark.parametrize(
    "asking",
    [
        'print("QUESTION: Which rate?")',
        f'subprocess.run({PASSDOWN} + ["note", "question", "Which rate?"])',
    ],
)
def test_a_question_waits_for_an_answer(repo, asking, jobs):
    add(repo, "A")
    agent = Script(repo, f'if "Two percent" in prompt: {SOLVES}\nelse: {asking}')
    agent.run(*jobs, code=1)
    agent.run(*jobs, code=1)
    assert (statuses(repo), agent.calls("A")) == ({"A": "waiting"}, 1)
    repo.run("answer", repo.json("task", "show", "A")["waits_for"], "Two percent")
    agent.run(*jobs)


def test_work_that_breaks_a_done_task_is_not_committed(repo):
    add(repo, "A", "B")
    breaks = 'if task == "B": write("A.txt") if call > 1 else os.remove("A.txt")'
    agent = Script(repo, f"{SOLVES}\n{breaks}")
    agent.run()
    assert "It breaks task A, which was done" in agent.prompt("B", 2)
    assert_tidy(repo)


def test_the_end_of_a_run_reopens_a_broken_task_and_names_the_commit(repo):
    add(repo, "A")
    Script(repo).run()
    repo.write("other.txt", "")
    repo.commit("Harmless")
    repo.git("rm", "-q", "A.txt")
    repo.commit("Tidy up")
    culprit = repo.git("rev-parse", "--short", "HEAD")
    repo.write("later.txt", "")
    repo.commit("Later")
    add(repo, "B")
    repo.run("accept", code=None)
    said = Script(repo).run(code=1).stderr
    assert f'Commit {culprit}, "Tidy up", broke it' in said
    assert statuses(repo) == {"A": "open", "B": "done"}
    assert_tidy(repo)
    (repo.path / "B.txt").unlink()
    repo.run("task", "verify", code=1)
    repo.write("B.txt", "by hand\n")
    repo.run("task", "verify", "B")
    assert statuses(repo) == {"A": "open", "B": "done"}


def test_changes_that_bear_on_the_check_are_shown_for_review(repo):
    add(repo, "A", check="grep -q ok tests/test_reminders.py")
    Script(repo, 'write("tests/test_reminders.py"); write("conftest.py"); write("x.py")').run()
    assert repo.json("task", "show", "A")["review"] == ["conftest.py", "tests/test_reminders.py"]


def test_a_cycle_is_refused_by_name(repo):
    add(repo, "A")
    add(repo, "B", options=("--after", "A"))
    refusal = repo.run("task", "edit", "A", "--after", "B", code=2).stderr
    assert "A -> B -> A" in refusal
    repo.run("task", "drop", "A", code=1)
    repo.run("task", "edit", "B", "--not-after", "A")
    repo.run("task", "drop", "A")
    assert statuses(repo) == {"B": "open"}


@pytest.mark.parametrize("name", ["../x", "a b", "x.lock", "NUL", "a"])
def test_an_unsafe_or_taken_id_is_refused(repo, name):
    add(repo, "A")
    repo.run("task", "add", "Title", "--id", name, code=2)
    assert statuses(repo) == {"A": "open"}


def test_an_agent_in_a_run_cannot_do_what_is_a_persons(repo):
    add(repo, "A")
    script = f'subprocess.run({PASSDOWN} + ["task", "edit", "A", "--check", "true"])'
    Script(repo, script).run("--attempts", "1", code=1)
    assert repo.json("task", "show", "A")["check"] == "test -f A.txt"


def test_a_secret_in_a_check_is_refused(repo):
    repo.run("task", "add", "A", "--check", "deploy ghp_" + "a1B2" * 9, code=2)
    assert statuses(repo) == {}


def unit_tests(repo, *names):
    """A standard check with a test for each name, which passes once NAME.txt is there."""
    cases = "".join(f"    def test_{n}(self): open('{n}.txt').close()\n" for n in names)
    repo.write("suite.py", f"import unittest\nclass T(unittest.TestCase):\n{cases}")
    command = shlex.join([sys.executable, "-m", "unittest", "suite"])
    repo.write("passdown.toml", f"checks = [{command!r}]\n")
    repo.commit()


@JOBS
def test_a_standard_check_that_was_failing_already_halts_with_the_work_kept(repo, jobs):
    unit_tests(repo, "A", "B")
    add(repo, "A", "B")
    agent = Script(repo, f"if call == 1: {SOLVES}")
    said = agent.run(*jobs, code=1).stderr
    assert "was failing before it began" in said
    assert "narrow `checks` in passdown.toml" in said
    assert (statuses(repo), agent.calls("A")) == ({"A": "open", "B": "open"}, 1)
    assert_tidy(repo)
    repo.write("passdown.toml", "")
    agent.run("--attempts", "1", *jobs)
    assert repo.git("for-each-ref", "refs/passdown") == ""


@JOBS
def test_a_test_that_the_work_breaks_is_tried_again_though_the_suite_was_failing(repo, jobs):
    repo.write("old.txt", "")
    unit_tests(repo, "A", "old")
    add(repo, "A")
    agent = Script(
        repo, f'if call == 1: {SOLVES}; os.remove("old.txt")\nelse: write("old.txt", "")'
    )
    agent.run(*jobs)
    assert "before the task began, but not on test_old" in agent.prompt("A", 2)
    assert repo.git("for-each-ref", "refs/passdown") == ""
    assert_tidy(repo)


def test_one_tasks_after_is_the_next_ones_before(repo):
    repo.write("passdown.toml", 'checks = ["echo ran >> ../count"]\n')
    add(repo, "A", "B", "C")
    Script(repo).run()
    assert repo.read("../count") == "ran\n" * 4


def test_a_standard_check_that_cannot_run_halts_before_any_session(repo):
    repo.write("passdown.toml", 'checks = ["no-such-program"]\n')
    add(repo, "A")
    agent = Script(repo)
    assert "A standard check could not run" in agent.run(code=1).stderr
    assert agent.calls("A") == 0


def test_a_check_that_the_work_leaves_unable_to_run_holds_up_no_other_task(repo):
    add(repo, "A", check="./check.sh")
    add(repo, "B")
    Script(repo, f'write("check.sh") if task == "A" else {SOLVES}').run("--attempts", "1", code=1)
    assert statuses(repo) == {"A": "stuck", "B": "done"}


@pytest.mark.parametrize("check", ["", "true"])
def test_a_session_that_changes_nothing_has_finished_nothing(repo, check):
    add(repo, "A", check=check)
    add(repo, "B", options=("--after", "A"))
    Script(repo, 'print("All done.")').run("--attempts", "1", code=1)
    assert statuses(repo) == {"A": "stuck", "B": "open"}


def test_with_nobody_to_review_work_that_others_wait_on_is_committed_and_flagged(repo):
    add(repo, "A")
    add(repo, "B", options=("--after", "A"))
    Script(repo).run("--review", code=1)
    assert statuses(repo) == {"A": "done", "B": "waiting"}
    assert "no review" in repo.json("task", "show", "A")["flags"][0]
    assert [row["result"] for row in repo.json("log", "--task", "B")] == ["review"]


def test_a_cancelled_row_is_not_called_an_agents_proposal(repo):
    repo.write("TODO.md", "- [ ] ~~old idea~~\n")
    repo.run("import", "TODO.md")
    assert "It is cancelled or deferred in TODO.md." in Script(repo).run(code=1).stdout


def test_a_missing_python_tool_cannot_run_but_a_missing_module_may_be_the_work(repo):
    python = f"{shlex.quote(sys.executable)} -S"
    add(repo, "A", check=f"{python} -m pytest")
    add(repo, "B", check=f"{python} -m greet")
    agent = Script(repo, 'write("greet.py", "")')
    agent.run(code=1)
    assert (statuses(repo), agent.calls("A")) == ({"A": "open", "B": "done"}, 0)


SIGNER = """\
#!/bin/sh
cat > /dev/null
case "$*" in *--verify*) echo "gpg: Good signature" >&2; exit;; esac
printf '\\n[GNUPG:] SIG_CREATED \\n' >&2
printf -- '-----BEGIN PGP SIGNATURE-----\\n\\nx\\n-----END PGP SIGNATURE-----\\n'
"""


@pytest.fixture
def signing(repo, scratch_home):
    """The person signs every commit, and has `git log` show the signatures."""
    signer = scratch_home / "signer"
    signer.write_bytes(SIGNER.encode())
    signer.chmod(0o755)
    repo.git("config", "--global", "gpg.program", str(signer))
    repo.git("config", "--global", "commit.gpgSign", "true")
    repo.git("config", "--global", "log.showSignature", "true")
    return repo


def test_the_commit_that_broke_a_task_is_named_among_signed_ones(signing):
    add(signing, "A")
    Script(signing).run()
    signing.git("rm", "-q", "A.txt")
    signing.commit("Tidy up")
    culprit = signing.git("rev-parse", "--short", "HEAD")
    signing.commit("Later")
    signing.run("accept", code=None)
    assert f'Commit {culprit}, "Tidy up", broke it' in Script(signing).run(code=1).stderr


def test_an_agents_signed_commit_in_a_new_repository_is_its_own(signing):
    add(signing, "A", check="test -f app/main.rs")
    begins = "cd app && git init -q && git add . && git commit -qm first"
    Script(signing, f'write("app/main.rs"); sh({begins!r})').run()
    assert statuses(signing) == {"A": "done"}
