"""passdown with the OpenAI Agents SDK. The model is scripted: no key, no network."""

from pathlib import Path

from agents import Agent, function_tool, set_tracing_disabled
from agents.testing import ScriptedModel, assistant_message, function_call
from scripted import ANSWER, ARGUMENTS, HANDOFF, scratch_project

from passdown.sdks import writes
from passdown.sdks.openai_agents import Passdown


@function_tool
def save(path: str, text: str) -> str:
    """Write a file."""
    Path(path).write_text(text)
    return "saved"


set_tracing_disabled(True)
model = ScriptedModel(
    [
        [function_call("save", ARGUMENTS, call_id="1")],
        [assistant_message(ANSWER)],
        [assistant_message(HANDOFF)],
    ]
)

with scratch_project():
    agent = Agent(name="clerk", model=model, tools=[save])
    passdown = Passdown(".", actions={"save": writes("path")})
    print(passdown.run_sync(agent, "Note the fee.").final_output)
