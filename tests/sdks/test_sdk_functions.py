"""The decorator and context manager, the examples, and what the default install holds."""

import asyncio
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from support.days import files_holding, handed_off, next_briefing, opened
from support.repo import CHANGED, READY, Repo, handoff

from passdown import Action, PassdownError, Refused, Stopped
from passdown.sdks import Passdown, guarded, network, reads, runs, writes

ROOT = Path(__file__).parents[2]
TEMPLATE = "templates/reminder.txt"
EXTRAS = {
    "openai-agents": "agents",
    "langchain": "langchain",
    "agent-framework": "agent_framework",
    "pydantic-ai": "pydantic_ai",
}


@guarded(writes("path"))
def save(repo, path=TEMPLATE):
    repo.write(path, "saved")


@guarded(writes("path"))
async def save_later(repo, path):
    repo.write(path, "saved")


def test_sync_and_async_functions_are_guarded_and_wound_down(sealed):
    async def ask(prompt):
        return handoff(next_step="Go on.") if "save_later" in prompt else ""

    async def work():
        async with Passdown(sealed.path).arun([save_later], ask=ask) as run:
            await save_later(sealed, TEMPLATE)
        return run

    assert asyncio.run(work()).sealed and "Go on." in sealed.briefing()
    sealed.write(TEMPLATE, "by hand")
    with pytest.raises(Stopped, match="stale_state"):
        asyncio.run(work())
    with Passdown(sealed.path).run([save_later]), pytest.raises(Stopped, match="stale_state"):
        save(sealed)
    assert sealed.read(TEMPLATE) == "by hand"


@pytest.mark.parametrize(
    ("does", "value", "allowed"),
    [
        (None, "", False),
        (reads(), "", True),
        (network(), "", False),
        (runs("value"), "git status", True),
        (runs("value"), ["git", "push"], False),
        (writes("value"), ["SESSION.md", "README.md"], False),
        (writes("value"), None, False),
        (writes("absent"), "SESSION.md", False),
        (lambda arguments: Action.read(arguments["value"]), "README.md", True),
    ],
)
def test_a_read_only_session_allows_only_what_is_known_to_read(repo, does, value, allowed):
    repo.write("passdown.toml", '[permissions]\nmode = "read-only"\n')
    tool = guarded(does)(lambda value: "ran")
    with Passdown(repo.path).run(ask=pytest.fail) as run:  # no effect, so no handoff is due
        if allowed:
            assert tool(value) == "ran"
        else:
            with pytest.raises(Refused, match="passdown refused"):
                tool(value)
    assert len(run.refusals) == (not allowed)


def test_a_renamed_parameter_is_tool_drift(sealed):
    with Passdown(sealed.path).run([save]) as run:
        run.winddown(handoff())

    def renamed(repo, file=TEMPLATE): ...

    renamed.__name__ = "save"
    with Passdown(sealed.path).run([renamed]) as run:
        assert run.session.cause == "tool_drift"


def test_an_exception_passes_through_and_the_work_is_checkpointed(sealed):
    with pytest.raises(KeyError), Passdown(sealed.path).run(ask=pytest.fail):
        save(sealed)
        raise KeyError
    assert sealed.outcome() == READY


def test_work_after_an_early_wind_down_is_not_lost(sealed):
    with Passdown(sealed.path).run(ask=lambda prompt: handoff(next_step="Second.")) as run:
        run.winddown(handoff(next_step="First."))
        save(sealed)
    assert "Second." in sealed.briefing()


def test_work_that_outlasts_another_runs_seal_stops_nobody(sealed):
    passdown = Passdown(sealed.path)
    with passdown.run() as slow:
        with passdown.run() as quick:
            quick.winddown(handoff(next_step="Quick."))
        save(sealed)
        with passdown.run() as late:
            assert late.session.verdict == "ready"
        assert "sealed_meanwhile" in {f.code for f in slow.winddown(handoff()).findings}


def test_a_revision_that_a_crashed_run_moved_is_its_own_work(tmp_path):
    folder, rows = Repo.create(tmp_path / "data", git=False), []
    passdown = Passdown(folder.path, revision=lambda: f"rows-{len(rows)}")
    with passdown.run() as run:
        run.winddown(handoff())
    with pytest.raises(KeyError), passdown.run():
        guarded()(lambda: rows.append(1))()
        save(folder)
        raise KeyError
    with passdown.run() as run:
        assert (run.session.verdict, run.session.cause) == CHANGED
        assert f"do not revert): {TEMPLATE}" in run.briefing
    rows.append(2)
    with passdown.run() as run:
        assert run.session.cause == "stale_state"


def talk(passdown, request, **options):
    with passdown.run(**options) as run:
        run.request = request
        run.answer = "Noted."
    return run.briefing


def test_one_owner_is_not_told_anothers_trail_and_does_not_end_it(sealed):
    ann, bob = (Passdown(sealed.path, owner=name) for name in ("ann", "bob"))
    talk(ann, "Refund my order.")
    assert "Refund" not in talk(bob, "Hello.") + next_briefing(sealed) + sealed.briefing()
    with bob.run() as run:
        run.winddown(handoff(next_step="Go on."))
    assert 'asked: "Refund my order."\n- The agent said: "Noted."' in talk(ann, "Well?")


def test_a_conversation_ends_the_trails_that_its_last_run_was_told(sealed):
    passdown = Passdown(sealed.path)
    talk(passdown, "Hello.", conversation="c")
    opened(sealed).turn("Use soft deletes.")
    with passdown.run() as busy:
        busy.request = "Still at work."
        save(sealed)
        with passdown.run(conversation="c", resume=True) as run:
            assert "Use soft deletes." in run.briefing and "work in hand" not in run.briefing
            run.winddown(handoff(next_step="Go on."))
    assert files_holding(sealed, "Use soft deletes.") == []
    assert "Still at work." in sealed.briefing()


def test_under_due_the_model_is_asked_rarely_and_not_again_after_a_failure(repo):
    passdown, asked = Passdown(handed_off(repo).path), []
    for request in ("Small.", "Long. " * 600, "Small again."):
        with passdown.run(ask=lambda prompt: "Sure!") as run:
            run.request = request
            save(repo)
        asked.append(bool(run.problem))
    assert asked == [False, True, False]


def test_mistakes_name_their_fix(sealed):
    with pytest.raises(PassdownError, match="outside a passdown run"):
        save(sealed)
    with pytest.raises(PassdownError, match="brackets"):
        guarded(lambda path: None)("a.txt")
    with pytest.raises(PassdownError, match="generator"):
        guarded()(lambda: (yield))
    for options in ({"on_stop": "halt"}, {"actions": {"save": "write"}}, {"winddown": "text"}):
        with pytest.raises(PassdownError, match="Give"):
            Passdown(sealed.path, **options)


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, encoding="utf-8")


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/with_*.py")), ids=lambda p: p.stem)
def test_the_example_runs(example):
    done = python(str(example))
    assert done.returncode == 0, done.stderr
    assert "I saved the fee." in done.stdout and "Add the due date." in done.stdout
    assert "<!-- passdown" in done.stdout


@pytest.mark.parametrize(("extra", "library"), EXTRAS.items())
def test_a_missing_library_gives_the_install_command(extra, library):
    adapter = extra.replace("-", "_")
    done = python(
        "-c", f"import sys; sys.modules[{library!r}] = None; import passdown.sdks.{adapter}"
    )
    assert f'pip install ".[{extra}]"' in done.stderr


def test_the_default_install_needs_no_framework():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert EXTRAS.keys() <= project["optional-dependencies"].keys()
    names = ("openai", "lang", "agent", "pydantic", "mcp")
    assert not [each for each in project["dependencies"] if each.startswith(names)]
    done = python("-c", "import sys, passdown.sdks, passdown.cli.app; print(*sys.modules)")
    assert "passdown.sdks.run" in done.stdout
    assert not {*EXTRAS.values(), "mcp"} & set(done.stdout.split())
