"""passdown with Microsoft Agent Framework. The model is scripted: no key, no network."""

import asyncio
from pathlib import Path

import agent_framework as af
from scripted import ANSWER, ARGUMENTS, HANDOFF, scratch_project

from passdown.sdks import writes
from passdown.sdks.agent_framework import Passdown


def save(path: str, text: str) -> str:
    """Write a file."""
    Path(path).write_text(text)
    return "saved"


replies = iter([af.Content.from_function_call("1", "save", arguments=ARGUMENTS), ANSWER, HANDOFF])


class ScriptedClient(af.FunctionInvocationLayer, af.ChatMiddlewareLayer, af.BaseChatClient):
    async def _inner_get_response(self, **request):
        return af.ChatResponse(messages=[af.Message("assistant", [next(replies)])])


with scratch_project():
    passdown = Passdown(".", actions={"save": writes("path")})
    agent = af.Agent(ScriptedClient(), tools=[save], middleware=[passdown])
    print(asyncio.run(agent.run("Note the fee.")).text)
