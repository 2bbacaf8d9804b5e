"""passdown with Pydantic AI. The model is scripted: no key, no network."""

from pathlib import Path

from pydantic_ai import Agent, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from scripted import ANSWER, ARGUMENTS, HANDOFF, scratch_project

from passdown.sdks import writes
from passdown.sdks.pydantic_ai import Passdown


def save(path: str, text: str) -> str:
    """Write a file."""
    Path(path).write_text(text)
    return "saved"


replies = iter([ToolCallPart("save", ARGUMENTS), TextPart(ANSWER), TextPart(HANDOFF)])
model = FunctionModel(lambda messages, info: ModelResponse([next(replies)]))

with scratch_project():
    passdown = Passdown(".", actions={"save": writes("path")})
    agent = Agent(model, tools=[save], capabilities=[passdown])
    print(agent.run_sync("Note the fee.").output)
