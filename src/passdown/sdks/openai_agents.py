"""The OpenAI Agents SDK: `await Passdown(path).run(agent, prompt)`, in place of `Runner.run`."""

from __future__ import annotations

import asyncio
import contextlib
import copy
import json
from collections.abc import AsyncIterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from passdown.base.errors import Refused
from passdown.hosts.transcript import joined_text
from passdown.hosts.values import at
from passdown.sdks.adapter import Adapter, with_briefing
from passdown.sdks.run import Call, Run
from passdown.system.extras import import_extra

if TYPE_CHECKING:
    import agents
    from agents import sandbox
else:
    agents = import_extra("agents", "openai-agents")
    sandbox = import_extra("agents.sandbox", "openai-agents")


class _Briefed:
    """Instructions are sent with each request and kept by no history, so the briefing is one."""

    def __init__(self, original: agents.Agent[Any], briefing: str) -> None:
        self.original, self._briefing = original, briefing

    async def __call__(
        self, context: agents.RunContextWrapper[Any], agent: agents.Agent[Any]
    ) -> str:
        return with_briefing(await self.original.get_system_prompt(context), self._briefing)


def _arguments(text: str) -> dict[str, Any]:
    try:
        parsed = json.loads(text)
    except ValueError:
        return {}
    return parsed if isinstance(parsed, dict) else {}


def _guarded_tool(tool: agents.FunctionTool, run: Run) -> agents.FunctionTool:
    calls: dict[str, Call] = {}

    async def before(data: agents.ToolInputGuardrailData) -> agents.ToolGuardrailFunctionOutput:
        call = run.call(tool.qualified_name, _arguments(data.context.tool_arguments))
        await call.__aenter__()
        if call.refusal:
            await call.__aexit__(None, None, None)
            return agents.ToolGuardrailFunctionOutput.reject_content(call.refusal)
        calls[data.context.tool_call_id] = call
        return agents.ToolGuardrailFunctionOutput.allow()

    async def after(data: agents.ToolOutputGuardrailData) -> agents.ToolGuardrailFunctionOutput:
        if call := calls.pop(data.context.tool_call_id, None):
            call.result = data.output
            await call.__aexit__(None, None, None)
        return agents.ToolGuardrailFunctionOutput.allow()

    # Ours sit nearest the tool, so that no other guardrail comes between the two.
    mine = copy.copy(tool)
    entry: agents.ToolInputGuardrail[Any] = agents.ToolInputGuardrail(before, "passdown")
    leave: agents.ToolOutputGuardrail[Any] = agents.ToolOutputGuardrail(after, "passdown")
    mine.tool_input_guardrails = [*(tool.tool_input_guardrails or ()), entry]
    mine.tool_output_guardrails = [leave, *(tool.tool_output_guardrails or ())]
    return mine


def _handoff_name(target: agents.Agent[Any] | agents.Handoff[Any, Any]) -> str:
    return (agents.handoff(target) if isinstance(target, agents.Agent) else target).tool_name


def _guarded_agent(agent: agents.Agent[Any], tools: list[agents.Tool], run: Run) -> Any:
    """A copy for this run alone."""
    functions = [tool for tool in tools if isinstance(tool, agents.FunctionTool)]
    run.stand_up({tool.qualified_name: tool.params_json_schema for tool in functions})
    # Each brings tools that are not in the agent's list, and that cannot be taken out of it.
    hidden = {"sandbox": isinstance(agent, sandbox.SandboxAgent), "stored_prompt": agent.prompt}
    for name, present in hidden.items():
        if present and not run.offers(name):
            raise Refused(
                f"This session may not use the agent's `{name}`, which cannot be withheld.",
                "`passdown log` says why; a person clears a stop with `passdown accept`.",
            )
    offered: list[agents.Tool] = []
    for tool in tools:
        if isinstance(tool, agents.FunctionTool):
            offered.append(_guarded_tool(tool, run))
        elif run.offers(tool.name):
            offered.append(tool)
    return agent.clone(
        instructions=_Briefed(agent, run.briefing),
        tools=offered,
        mcp_servers=[],
        handoffs=[target for target in agent.handoffs if run.offers(_handoff_name(target))],
    )


async def _conversation(arguments: dict[str, Any]) -> tuple[list[str], list[str]]:
    """Its ids, and those of them that may have a history."""
    ids = []
    resumed = [arguments.get("conversation_id"), arguments.get("previous_response_id")]
    session = arguments.get("session")
    if session is not None:
        ids.append(session.session_id)
        if await session.get_items(limit=1):
            resumed.append(session.session_id)
    return ids, [each for each in resumed if each]


async def _ask(agent: agents.Agent[Any], config: Any, prompt: str) -> str:
    if config is None:
        config = agents.RunConfig()
    elif isinstance(config, dict):
        config = agents.RunConfig(**config)
    writer = agents.Agent(
        name="passdown",
        model=agent.model,
        model_settings=replace(agent.model_settings, tool_choice=None, parallel_tool_calls=None),
    )
    # Only the model and the tracing carry over: guardrails and filters are for the user's turns.
    plain = agents.RunConfig(
        model=config.model,
        model_provider=config.model_provider,
        tracing_disabled=config.tracing_disabled,
        tracing=config.tracing,
        trace_include_sensitive_data=config.trace_include_sensitive_data,
    )
    return str((await agents.Runner.run(writer, prompt, run_config=plain)).final_output)


async def _finish(
    run: Run,
    agent: agents.Agent[Any],
    result: agents.RunResult | agents.RunResultStreaming,
    config: Any,
) -> None:
    if result.last_response_id:
        await asyncio.to_thread(run.tie, result.last_response_id)
    if result.final_output is not None and not result.interruptions:
        await run.afinish(result.final_output, lambda text: _ask(agent, config, text))


def _request_in(input: str | list[agents.TResponseInputItem]) -> str:
    """The words of the last user message, without its images and files."""
    if isinstance(input, str):
        return input
    asked = [item for item in input if at(item, "role") == "user"]
    return joined_text(at(asked[-1], "content")) if asked else ""


class Passdown(Adapter):
    @contextlib.asynccontextmanager
    async def _opened(
        self,
        agent: agents.Agent[Any],
        input: str | list[agents.TResponseInputItem],
        arguments: dict[str, Any],
    ) -> AsyncIterator[tuple[Run, agents.Agent[Any]]]:
        if not isinstance(input, str | list):
            raise Refused(
                "passdown cannot guard a run that resumes from a RunState.",
                "Give a prompt or a list of input items.",
            )
        if isinstance(agent.instructions, _Briefed):  # an earlier result's `last_agent`
            agent = agent.instructions.original
        run = await asyncio.to_thread(Run, self.options, *await _conversation(arguments))
        run.request = _request_in(input)
        try:
            context = agents.RunContextWrapper(arguments.get("context"))
            tools = [*await agent.get_mcp_tools(context), *agent.tools]
            yield run, await asyncio.to_thread(_guarded_agent, agent, tools, run)
        finally:
            run.close()

    async def run(
        self,
        agent: agents.Agent[Any],
        input: str | list[agents.TResponseInputItem],
        **arguments: Any,
    ) -> agents.RunResult:
        """Takes and returns what `Runner.run` does."""
        async with self._opened(agent, input, arguments) as (run, guarded):
            result = await agents.Runner.run(guarded, input, **arguments)
            await _finish(run, guarded, result, arguments.get("run_config"))
            return result

    @contextlib.asynccontextmanager
    async def run_streamed(
        self,
        agent: agents.Agent[Any],
        input: str | list[agents.TResponseInputItem],
        **arguments: Any,
    ) -> AsyncIterator[agents.RunResultStreaming]:
        """`Runner.run_streamed` as an `async with` block, whose end winds down or cancels."""
        async with self._opened(agent, input, arguments) as (run, guarded):
            result = agents.Runner.run_streamed(guarded, input, **arguments)
            try:
                yield result
            finally:
                if not result.is_complete:  # its tools must not outlive the session
                    result.cancel()
                if result.run_loop_task:
                    await asyncio.wait([result.run_loop_task])
            await _finish(run, guarded, result, arguments.get("run_config"))

    def run_sync(
        self,
        agent: agents.Agent[Any],
        input: str | list[agents.TResponseInputItem],
        **arguments: Any,
    ) -> agents.RunResult:
        # Like Runner.run_sync, keep one loop: a model client's connections belong to theirs.
        try:
            loop = asyncio.get_event_loop()
        except RuntimeError:
            loop = asyncio.new_event_loop()
            asyncio.set_event_loop(loop)
        return loop.run_until_complete(self.run(agent, input, **arguments))
