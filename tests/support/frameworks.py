"""Each real framework behind one interface, with a scripted model that records what it is sent.

A script is a list of replies: text, a (tool, arguments) call, or an exception to raise.
"""

import asyncio
import itertools
from types import SimpleNamespace

import agent_framework as af
import agents
import pydantic_ai
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call
from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.checkpoint.memory import InMemorySaver
from pydantic_ai.capabilities import NativeTool
from pydantic_ai.models.function import FunctionModel

from passdown.sdks import agent_framework, langchain, openai_agents
from passdown.sdks import pydantic_ai as pydantic_adapter

OWN = "You are a clerk."
_ids = (f"id{n}" for n in itertools.count())


class Rig:
    def __init__(self, path, tools, *, hosted=False, memory=None, **options):
        self.memory = {} if memory is None else memory  # conversations, which rigs may share
        self.adapter = self.module.Passdown(path, **options)
        self.script, self.requests = [], []
        self.agent = self.build(tools, hosted)

    def reply(self, text, tools):
        self.requests.append(SimpleNamespace(text=text, tools=tools))
        step = self.script(text) if callable(self.script) else self.script.pop(0)
        if isinstance(step, Exception):
            raise step
        return step

    def run(self, *script, conversation=None, turns=None):
        self.script, self.requests = list(script), []
        return self.run_sync("Do it.", conversation, turns)

    def run_sync(self, *arguments):
        return asyncio.run(self.run_async(*arguments))


class OpenAI(Rig):
    module = openai_agents

    def build(self, tools, hosted):
        def respond(call):
            text = f"{call.system_instructions} {call.input}"
            step = self.reply(text, [tool.name for tool in call.tools])
            said = isinstance(step, str)
            item = assistant_message(step) if said else function_call(*step, call_id=next(_ids))
            return ModelStep(output=[item], response_id=next(_ids))

        model = ScriptedModel([ModelStep.respond(respond) for _ in range(40)])
        tools = [*map(agents.function_tool, tools), *([agents.WebSearchTool()] if hosted else [])]
        return agents.Agent(name="clerk", instructions=OWN, model=model, tools=tools)

    def arguments(self, conversation=None, turns=None):
        if conversation and conversation not in self.memory:
            self.memory[conversation] = agents.SQLiteSession(conversation)
        config = agents.RunConfig(tracing_disabled=True)
        session = self.memory.get(conversation)
        return {"session": session, "max_turns": turns or 10, "run_config": config}

    def run_sync(self, prompt, *more):
        return self.adapter.run_sync(self.agent, prompt, **self.arguments(*more)).final_output

    async def run_async(self, prompt, *more):
        return (await self.adapter.run(self.agent, prompt, **self.arguments(*more))).final_output


class OpenAIStreamed(OpenAI):
    run_sync = Rig.run_sync

    async def run_async(self, prompt, *more):
        async with self.adapter.run_streamed(self.agent, prompt, **self.arguments(*more)) as result:
            assert [event async for event in result.stream_events()]
        return result.final_output


class LangChain(Rig):
    module = langchain

    def build(self, tools, hosted, middleware=()):
        rig = self

        class Model(BaseChatModel):
            _llm_type = "scripted"

            def bind_tools(self, tools, **options):
                return self.bind(tools=[t["type"] if type(t) is dict else t.name for t in tools])

            def _generate(self, messages, stop=None, run_manager=None, tools=()):
                step = rig.reply(str([m.content for m in messages]), list(tools))
                if isinstance(step, str):
                    return ChatResult(generations=[ChatGeneration(message=AIMessage(step))])
                calls = [{"name": step[0], "args": step[1], "id": next(_ids)}]
                message = AIMessage("", tool_calls=calls)
                return ChatResult(generations=[ChatGeneration(message=message)])

        return create_agent(
            Model(),
            [*tools, *([{"type": "web_search"}] if hosted else [])],
            system_prompt=OWN,
            middleware=[*middleware, self.adapter],
            checkpointer=self.memory.setdefault("saver", InMemorySaver()),
        )

    def config(self, conversation=None, turns=None):
        thread = {"thread_id": conversation or next(_ids)}
        return {"configurable": thread, "recursion_limit": 2 * (turns or 20) + 1}

    def run_sync(self, prompt, *more):
        return self.agent.invoke({"messages": prompt}, self.config(*more))["messages"][-1].text

    async def run_async(self, prompt, *more):
        state = await self.agent.ainvoke({"messages": prompt}, self.config(*more))
        return state["messages"][-1].text


class AgentFramework(Rig):
    module = agent_framework

    def build(self, tools, hosted):
        rig = self

        class Client(af.FunctionInvocationLayer, af.ChatMiddlewareLayer, af.BaseChatClient):
            def _inner_get_response(self, *, messages, options, stream, **more):
                text = f"{options.get('instructions')} {[m.to_dict() for m in messages]}"
                given = options.get("tools") or []
                step = rig.reply(text, [t["type"] if type(t) is dict else t.name for t in given])
                if isinstance(step, str):
                    content = af.Content.from_text(step)
                else:
                    content = af.Content.from_function_call(next(_ids), step[0], arguments=step[1])

                async def whole():
                    return af.ChatResponse(messages=[af.Message("assistant", [content])])

                async def updates():
                    yield af.ChatResponseUpdate(role="assistant", contents=[content])

                if stream:
                    return af.ResponseStream(updates(), finalizer=af.ChatResponse.from_updates)
                return whole()

        tools = [*tools, *([{"type": "web_search"}] if hosted else [])]
        return af.Agent(Client(), OWN, tools=tools, middleware=[self.adapter])

    async def run_async(self, prompt, conversation=None, turns=None):
        if conversation and conversation not in self.memory:
            self.memory[conversation] = af.AgentSession(session_id=conversation)
        return (await self.agent.run(prompt, session=self.memory.get(conversation))).text


class Pydantic(Rig):
    module = pydantic_adapter

    def build(self, tools, hosted):
        def respond(messages, info):
            native = [tool.kind for tool in info.model_request_parameters.native_tools]
            text = f"{info.instructions} {[message.parts for message in messages]}"
            step = self.reply(text, [tool.name for tool in info.function_tools] + native)
            said = isinstance(step, str)
            part = pydantic_ai.TextPart(step) if said else pydantic_ai.ToolCallPart(*step)
            return pydantic_ai.ModelResponse([part])

        async def stream(messages, info):
            part = respond(messages, info).parts[0]
            if isinstance(part, pydantic_ai.TextPart):
                yield part.content
            else:
                delta = pydantic_ai.models.function.DeltaToolCall
                yield {0: delta(part.tool_name, part.args_as_json_str())}

        more = [NativeTool(pydantic_ai.WebSearchTool())] if hosted else []
        model = FunctionModel(respond, stream_function=stream)
        return pydantic_ai.Agent(
            model, instructions=OWN, tools=tools, capabilities=[self.adapter, *more]
        )

    async def run_async(self, prompt, conversation=None, turns=None):
        result = await self.agent.run(
            prompt,
            message_history=self.memory.get(conversation),
            conversation_id=conversation,
            usage_limits=pydantic_ai.UsageLimits(request_limit=turns or 20),
        )
        if conversation:
            self.memory[conversation] = result.all_messages()
        return result.output


RIGS = [OpenAI, OpenAIStreamed, LangChain, AgentFramework, Pydantic]
