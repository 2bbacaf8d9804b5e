"""The four adapters, each with its real library and a scripted model."""

import asyncio
import json
import re
import sys

import agents
import agents.mcp
import pydantic_ai
import pytest
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.load import dumps
from langchain_core.tools import tool
from langgraph.types import Command
from support.frameworks import OWN, RIGS, AgentFramework, LangChain, OpenAI, Pydantic
from support.repo import READY, Repo, handoff

from passdown import Action, Refused, Stopped
from passdown.sdks import network, reads, writes

BRIEFING = "# passdown briefing"
TEMPLATE = "templates/reminder.txt"
SAVE = ("save", {"path": TEMPLATE, "text": "Fee: 2%"})
NEXT = handoff(next_step="Add the due date.")


@pytest.fixture(autouse=True)
def no_tracing(monkeypatch):
    for name in ("LANGSMITH", "LANGCHAIN"):
        monkeypatch.setenv(f"{name}_TRACING", "false")
        monkeypatch.setenv(f"{name}_TRACING_V2", "false")


@pytest.fixture(params=RIGS)
def kind(request):
    return request.param


def tools_of(repo, renamed=False):
    def save(path: str, text: str) -> str:
        """Write a file."""
        repo.write(path, text)
        return "saved"

    def save_renamed(path: str, body: str) -> str:
        """Write a file."""
        return save(path, body)

    def look(path: str) -> str:
        """Read a file."""
        return repo.read(path)

    def send() -> str:
        """Send the mail."""
        repo.write("sent.txt", "sent")
        return "sent"

    save_renamed.__name__ = "save"
    return [save_renamed if renamed else save, look, send]


def rig_of(kind, repo, renamed=False, actions=(), **options):
    actions = {"save": writes("path"), "look": reads(), **dict(actions)}
    return kind(repo.path, tools_of(repo, renamed), actions=actions, **options)


def test_the_briefing_arrives_once_over_turns_and_runs(kind, sealed):
    rig = rig_of(kind, sealed)
    for earlier_answers in range(3):
        assert rig.run(("look", {"path": TEMPLATE}), "All read.", conversation="c") == "All read."
        assert len(rig.requests) == 2  # nothing changed, so no handoff was asked for
        for request in rig.requests:
            assert request.text.count(BRIEFING) == request.text.count(OWN) == 1
            assert "Never recompute the fee" in request.text
            in_trail = request.text.count('The agent said: "All read."')
            assert request.text.count("All read.") == earlier_answers + in_trail


def test_stale_state_refuses_writes_until_a_person_accepts(kind, sealed):
    sealed.write(TEMPLATE, "by hand")
    rig = rig_of(kind, sealed)
    assert rig.run(SAVE, ("send", {}), ("look", {"path": TEMPLATE}), "Stopped.") == "Stopped."
    assert "stop (stale_state)" in rig.requests[0].text
    last = rig.requests[-1].text
    assert "refused writing" in last and "refused the tool `send`" in last and "by hand" in last
    assert sealed.read(TEMPLATE) == "by hand" and not (sealed.path / "sent.txt").exists()
    sealed.run("accept")
    rig.run(SAVE, "Done.", NEXT)
    assert sealed.read(TEMPLATE) == "Fee: 2%"


def test_a_renamed_parameter_stops_before_the_model_and_accept_clears_it(kind, sealed):
    rig_of(kind, sealed).run(SAVE, "Done.", NEXT)
    rig = rig_of(kind, sealed, renamed=True, on_stop="raise")
    with pytest.raises(Stopped, match=r"tool_drift.*save\.text.*renamed to body"):
        rig.run("Never said.")
    assert not rig.requests
    sealed.run("standup")  # which knows nothing of the agent's tools
    assert [f["code"] for f in sealed.json("accept")["findings"]] == ["tool_schema"]
    assert rig.run("Fine.") == "Fine."
    assert "Verdict: ready" in rig.requests[0].text


def test_the_next_run_continues_from_the_wind_down(kind, sealed):
    rig = rig_of(kind, sealed)
    assert rig.run(SAVE, "Done.", f"```markdown\n{NEXT}```", conversation="c") == "Done."
    asked = rig.requests[-1]
    assert not asked.tools and "Fee: 2%" in asked.text and "-> saved" in asked.text
    assert "Request: Do it." in asked.text
    for conversation in (None, "c"):
        rig.run("Hello.", conversation=conversation)
        (request,) = rig.requests
        assert "Verdict: ready" in request.text and request.text.count("Add the due date.") == 1
        assert "Write the handoff" not in request.text


@pytest.mark.parametrize("reply", ["Sure!", RuntimeError("overloaded")])
def test_a_failed_wind_down_keeps_the_answer_the_handoff_and_the_work(kind, sealed, reply):
    before, ended = sealed.read("SESSION.md"), []
    assert rig_of(kind, sealed, on_end=ended.append).run(SAVE, "Done.", reply) == "Done."
    assert sealed.read("SESSION.md") == before
    assert [bool(run.problem) for run in ended] == [True]
    assert sealed.outcome() == READY


def test_the_application_supplies_the_handoff(kind, sealed):
    rig = rig_of(kind, sealed, winddown=lambda run: handoff(next_step=f"Check: {run.answer}"))
    rig.run(SAVE, "Done.")
    assert "Check: Done." in sealed.briefing()


def test_a_crash_leaves_its_work_checkpointed(kind, sealed):
    with pytest.raises(Exception, match="overloaded"):
        rig_of(kind, sealed).run(SAVE, RuntimeError("overloaded"))
    assert sealed.outcome() == READY
    briefing = sealed.briefing()
    assert f"do not revert): {TEMPLATE}" in briefing
    assert 'The person asked: "Do it."\n- Cut off' in briefing


@pytest.mark.parametrize("kind", [OpenAI, LangChain, Pydantic])  # the fourth's limit is no error
def test_a_turn_limit_leaves_its_work_checkpointed(kind, sealed):
    with pytest.raises(Exception, match=r"(?i)max turns|recursion limit|request_limit"):
        rig_of(kind, sealed).run(SAVE, SAVE, SAVE, turns=1)
    assert sealed.outcome() == READY
    assert re.search(rf"Its uncommitted work .*do not revert.*: {TEMPLATE}", sealed.briefing())


def test_one_agent_serves_runs_at_once(kind, sealed):
    ended = []
    rig = rig_of(kind, sealed, on_end=ended.append)

    def script(text):
        job = re.search(r'(?<!asked: ")job\d', text.rpartition("Request: ")[2])[0]
        if "Write the handoff" in text:
            return handoff(constraints=f"- Keep the file of task {job[-1]}.")
        return (
            f"done{job[-1]}"
            if "saved" in text
            else ("save", {"path": f"{job[-1]}.txt", "text": "x"})
        )

    async def together():
        return await asyncio.gather(*(rig.run_async(f"job{n}") for n in range(3)))

    rig.script = script
    assert asyncio.run(together()) == ["done0", "done1", "done2"]
    assert [(len(run.steps), run.problem) for run in ended] == [(1, "")] * 3
    assert len({run.session.record.key for run in ended}) == 3
    assert all(f"file of task {n}" in sealed.briefing() for n in range(3))


def test_a_hosted_tool_is_refused_or_reported_and_withheld_on_a_stop(kind, sealed, caplog):
    with pytest.raises(Refused, match="cannot guard the calls of `web_search`"):
        rig_of(kind, sealed, hosted=True).run("Never said.")
    rig = rig_of(kind, sealed, hosted=True, actions={"web_search": network()}, winddown=False)
    rig.run("Found.")
    assert "web_search" in rig.requests[0].tools and "allowed as a whole" in caplog.text
    sealed.write(TEMPLATE, "by hand")
    rig.run("Stopped.")
    assert "web_search" not in rig.requests[0].tools and "withheld" in caplog.text


def test_a_conversation_is_its_owners_and_its_projects(kind, sealed, tmp_path):
    memory = {}
    rig_of(kind, sealed, memory=memory, owner="first").run("Hello.", conversation="c")
    other = rig_of(kind, sealed, memory=memory, owner=lambda: "second")
    with pytest.raises(Refused, match="another owner"):
        other.run("Never said.", conversation="c")
    elsewhere = rig_of(kind, Repo.create(tmp_path / "other"), memory=memory, owner="first")
    with pytest.raises(Refused, match="did not begin in this project"):
        elsewhere.run("Never said.", conversation="c")
    assert not other.requests and not elsewhere.requests
    elsewhere.adapter.adopt("c")
    assert elsewhere.run("Again.", conversation="c") == "Again."


def test_no_git_and_the_applications_revision(kind, tmp_path):
    folder, revision = Repo.create(tmp_path / "data", git=False), ["v1"]
    rig = rig_of(kind, folder, revision=lambda: revision[0])
    rig.run(SAVE, "Done.", NEXT)
    folder.write("README.md", "unrelated, so never read")
    rig.run("Hello.")
    assert "Verdict: ready" in rig.requests[0].text
    revision[0] = "v2"
    rig.run("Stopped.")
    assert "expected v1, found v2" in rig.requests[0].text
    folder.run("accept")
    rig.run("Hello.")
    assert "Verdict: ready" in rig.requests[0].text
    manifests = (folder.path / ".passdown/store/manifests").iterdir()
    assert not any(b"README" in file.read_bytes() for file in manifests)
    folder.write(TEMPLATE, "by hand")
    rig.run("Stopped.")
    assert "stop (stale_state)" in rig.requests[0].text


def test_only_the_words_of_a_request_in_parts_enter_the_trail(sealed):
    image = {"type": "input_image", "image_url": "data:image/png;base64,AAAA"}
    parts = [{"type": "input_text", "text": "Read this."}, image]
    photo = pydantic_ai.BinaryContent(b"AAAA", media_type="image/png")
    for kind, request, words in (
        (OpenAI, [{"role": "user", "content": parts}], "Read this."),
        (Pydantic, ["And this.", photo], "And this."),
    ):
        rig = rig_of(kind, sealed)
        rig.script = ["A receipt."]
        rig.run_sync(request, None, None)
        assert f'asked: "{words}"\n- The agent said: "A receipt."' in sealed.briefing()


def test_openai_provider_ids_and_the_last_agent(sealed):
    rig = rig_of(OpenAI, sealed, owner="first")
    rig.script = ["One.", "Two."]
    first = rig.adapter.run_sync(rig.agent, "Hi.", **rig.arguments())
    resume = rig.arguments() | {"previous_response_id": first.last_response_id}
    rig.adapter.run_sync(first.last_agent, "More.", **resume)
    assert rig.requests[-1].text.count(BRIEFING) == 1
    with pytest.raises(Refused, match="another owner"):
        rig_of(OpenAI, sealed, owner="second").adapter.run_sync(rig.agent, "More.", **resume)
    with pytest.raises(Refused, match="did not begin in this project"):
        rig.adapter.run_sync(rig.agent, "More.", conversation_id="conv_1", **rig.arguments())
    with pytest.raises(Refused, match="RunState"):
        rig.adapter.run_sync(rig.agent, first.to_state(), **rig.arguments())


def test_leaving_an_openai_stream_ends_the_run_and_keeps_its_work(sealed):
    rig = rig_of(OpenAI, sealed)
    rig.script = [SAVE, *[("look", {"path": TEMPLATE})] * 8, ("send", {})]

    async def leave_early():
        async with rig.adapter.run_streamed(rig.agent, "Do it.", **rig.arguments()) as result:
            async for event in result.stream_events():
                if getattr(event, "name", "") == "tool_output":
                    break
        assert result.run_loop_task.done()

    asyncio.run(leave_early())
    assert not (sealed.path / "sent.txt").exists()
    assert sealed.outcome() == READY
    assert TEMPLATE in sealed.briefing().partition("(yours, do not revert)")[2]


SERVER = """
from pathlib import Path
from mcp.server.mcpserver import MCPServer
server = MCPServer("files")
@server.tool()
def save(path: str, text: str) -> str:
    return str(Path(path).write_text(text))
server.run()
"""


def test_openai_guards_the_tools_of_a_local_mcp_server(sealed):
    rig = OpenAI(sealed.path, [], actions={"save": writes("path")})
    rig.script = [("save", {"path": "passdown.toml", "text": ""}), SAVE, "Done.", NEXT]
    command = {"command": sys.executable, "args": ["-c", SERVER], "cwd": sealed.path}

    async def work():
        async with agents.mcp.MCPServerStdio(command, client_session_timeout_seconds=120) as server:
            rig.agent.mcp_servers = [server]
            return await rig.run_async("Do it.")

    assert asyncio.run(work()) == "Done."
    assert sealed.read(TEMPLATE) == "Fee: 2%" and not (sealed.path / "passdown.toml").exists()


def test_openai_handoffs_to_other_agents_must_be_declared(sealed):
    rig = rig_of(OpenAI, sealed)
    rig.agent.handoffs = [agents.Agent(name="billing", model=rig.agent.model)]
    with pytest.raises(Refused, match="transfer_to_billing"):
        rig.run("Never said.")
    declared = {"transfer_to_billing": Action.tool("billing")}
    rig.adapter = rig_of(OpenAI, sealed, actions=declared).adapter
    assert rig.run(("transfer_to_billing", {}), "Billed.", NEXT) == "Billed."


@pytest.mark.parametrize("stale", [False, True])
def test_langgraph_verifies_again_after_an_interrupt(sealed, stale):
    rig = rig_of(LangChain, sealed)
    rig.agent = rig.build(tools_of(sealed), False, [HumanInTheLoopMiddleware({"save": True})])
    rig.run(SAVE, "Done.", NEXT, conversation="c")
    if stale:
        sealed.write(TEMPLATE, "by hand")
    rig.agent.invoke(Command(resume={"decisions": [{"type": "approve"}]}), rig.config("c"))
    assert sealed.read(TEMPLATE) == ("by hand" if stale else "Fee: 2%")
    assert ("Add the due date." in sealed.read("SESSION.md")) != stale


@pytest.mark.parametrize("restarted", [False, True])
def test_langgraph_ends_a_run_whose_approved_tool_returns_directly(sealed, restarted):
    ended, memory = [], {}

    def started():
        rig = rig_of(LangChain, sealed, on_end=ended.append, memory=memory)
        save = tool(tools_of(sealed)[0], return_direct=True)
        rig.agent = rig.build([save], False, [HumanInTheLoopMiddleware({"save": True})])
        return rig

    rig = started()
    rig.run(SAVE, NEXT, conversation="c")
    if restarted:
        rig = started()
    rig.agent.invoke(Command(resume={"decisions": [{"type": "approve"}]}), rig.config("c"))
    (run,) = ended
    assert len(run.steps) == 1 and sealed.outcome() == READY
    assert ("no model is known" in run.problem) == restarted
    assert ("Add the due date." in sealed.read("SESSION.md")) != restarted


def test_langgraph_streams_none_of_our_objects(sealed):
    rig = rig_of(LangChain, sealed)
    rig.script = [SAVE, "Done.", NEXT]
    modes = ["updates", "values"]
    chunks = list(rig.agent.stream({"messages": "Do it."}, rig.config(), stream_mode=modes))
    updates = [json.loads(dumps(chunk)) for mode, chunk in chunks if mode == "updates"]
    written = {key for update in updates for state in update.values() for key in state or ()}
    assert written == {"messages", "passdown_thread"}
    assert "not_implemented" not in dumps([chunk for _, chunk in chunks])
    assert "Add the due date." in sealed.read("SESSION.md")


def test_pydantic_searches_deferred_tools_even_in_a_stop_and_guards_them(sealed):
    rig = rig_of(Pydantic, sealed)
    rig.agent = rig.build([pydantic_ai.Tool(tools_of(sealed)[0], defer_loading=True)], False)
    search = ("search_tools", {"queries": ["save"]})
    assert rig.run(search, SAVE, "Done.", NEXT) == "Done."
    assert sealed.read(TEMPLATE) == "Fee: 2%"
    sealed.write(TEMPLATE, "by hand")
    rig.run(search, SAVE, "Stopped.")
    last = rig.requests[-1].text
    assert "refused writing" in last and "refused the tool" not in last and "tool_drift" not in last


async def stream_langchain(rig):
    chunks = rig.agent.astream({"messages": "Do it."}, rig.config(), stream_mode="messages")
    return "".join([chunk.text async for chunk, _ in chunks if chunk.type != "tool"])


async def stream_agent_framework(rig):
    return "".join([update.text async for update in rig.agent.run("Do it.", stream=True)])


async def stream_pydantic(rig):
    async with rig.agent.run_stream("Do it.") as result:
        return await result.get_output()


@pytest.mark.parametrize(
    ("kind", "stream"),
    [
        (LangChain, stream_langchain),
        (AgentFramework, stream_agent_framework),
        (Pydantic, stream_pydantic),
    ],
)
def test_a_stream_is_guarded_and_holds_only_the_answer(kind, stream, sealed):
    ended = []
    rig = rig_of(kind, sealed, on_end=lambda run: ended.append(bool(run.sealed)))
    rig.script = [("save", {"path": "passdown.toml", "text": ""}), SAVE, "Done.", NEXT]
    assert asyncio.run(stream(rig)) == "Done."
    assert not (sealed.path / "passdown.toml").exists()
    assert "Add the due date." in sealed.briefing() and ended == [True]
