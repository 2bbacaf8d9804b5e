"""passdown with LangChain and LangGraph. The model is scripted: no key, no network."""

from pathlib import Path

from langchain.agents import create_agent
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langsmith import tracing_context
from scripted import ANSWER, ARGUMENTS, HANDOFF, scratch_project

from passdown.sdks import writes
from passdown.sdks.langchain import Passdown


def save(path: str, text: str) -> str:
    """Write a file."""
    Path(path).write_text(text)
    return "saved"


class ScriptedModel(GenericFakeChatModel):
    def bind_tools(self, tools, **options):
        return self


call = AIMessage("", tool_calls=[{"name": "save", "args": ARGUMENTS, "id": "1"}])
model = ScriptedModel(messages=iter([call, ANSWER, HANDOFF]))

with scratch_project(), tracing_context(enabled=False):
    passdown = Passdown(".", actions={"save": writes("path")})
    agent = create_agent(model, [save], middleware=[passdown])
    print(agent.invoke({"messages": "Note the fee."})["messages"][-1].text)
