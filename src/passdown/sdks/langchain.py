"""LangChain and LangGraph: `create_agent(model, tools, middleware=[Passdown(path)])`."""

# ruff: noqa: E402  (the library is looked for first, to name its extra if it is missing)
from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Iterator
from typing import Annotated, Any, NotRequired

from passdown.sdks.adapter import Adapter
from passdown.sdks.run import Call, Run
from passdown.system.extras import import_extra

import_extra("langchain.agents", "langchain")

from langchain.agents.middleware import AgentMiddleware, AgentState
from langchain.agents.middleware.types import (
    ExtendedModelResponse,
    ModelRequest,
    ModelResponse,
    PrivateStateAttr,
    ToolCallRequest,
)
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import SystemMessage, ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.channels import UntrackedValue
from langgraph.errors import GraphBubbleUp
from langgraph.runtime import Runtime
from langgraph.types import Command

_UNSTREAMED: RunnableConfig = {"tags": ["nostream"]}  # the handoff is no part of the answer


class _State(AgentState[Any]):
    # Untracked values last for one invocation, and no checkpointer saves them.
    passdown_run: NotRequired[Annotated[Run, UntrackedValue, PrivateStateAttr]]
    passdown_model: NotRequired[Annotated[BaseChatModel, UntrackedValue, PrivateStateAttr]]
    passdown_thread: NotRequired[Annotated[str, PrivateStateAttr]]


def _thread(runtime: Any) -> str:
    return str((runtime.execution_info and runtime.execution_info.thread_id) or "")


def _name(tool: dict[str, Any]) -> str:
    return str(tool.get("function", tool).get("name") or tool.get("type") or next(iter(tool), ""))


@contextlib.contextmanager
def _closing_on_error(run: Run) -> Iterator[None]:
    try:
        yield
    except GraphBubbleUp:  # an interrupt, which is no failure
        raise
    except BaseException:
        run.close()
        raise


def _briefed(request: ModelRequest[Any], run: Run) -> ModelRequest[Any]:
    local = [
        convert_to_openai_tool(t)["function"] for t in request.tools if isinstance(t, BaseTool)
    ]
    run.stand_up({tool["name"]: tool.get("parameters", {}) for tool in local})
    own = request.system_message.content if request.system_message else ""
    content: Any
    if isinstance(own, str):
        content = f"{own}\n\n{run.briefing}" if own else run.briefing
    else:
        content = [*own, {"type": "text", "text": run.briefing}]
    tools = [
        tool for tool in request.tools if isinstance(tool, BaseTool) or run.offers(_name(tool))
    ]
    return request.override(system_message=SystemMessage(content), tools=tools)


def _keeping(run: Run, request: ModelRequest[Any], response: ModelResponse[Any]) -> Any:
    update = {"passdown_run": run, "passdown_model": request.model}
    return ExtendedModelResponse(response, Command(update=update))


def _refusal(call: Call, request: ToolCallRequest) -> ToolMessage:
    call_id = request.tool_call["id"]
    return ToolMessage(call.refusal, tool_call_id=call_id, name=call.name, status="error")


class Passdown(Adapter, AgentMiddleware[_State, Any, Any]):
    state_schema = _State

    def _run(self, state: Any, runtime: Any) -> Run:
        """This invocation's run. One that resumes an interrupt has none yet, and verifies anew."""
        if isinstance(run := state.get("passdown_run"), Run):
            return run
        thread, earlier = _thread(runtime), state.get("passdown_thread")
        run = Run(self.options, [thread] if thread else [], [earlier] if earlier else [])
        run.may_end_unseen = True  # a recursion limit is raised outside any middleware
        run.request = next((m.text for m in reversed(state["messages"]) if m.type == "human"), "")
        return run

    def before_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any]:
        return {"passdown_run": self._run(state, runtime), "passdown_thread": _thread(runtime)}

    async def abefore_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any]:
        return await asyncio.to_thread(self.before_agent, state, runtime)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> Any:
        run = self._run(request.state, request.runtime)
        with _closing_on_error(run):
            return _keeping(run, request, handler(_briefed(request, run)))

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> Any:
        run = await asyncio.to_thread(self._run, request.state, request.runtime)
        with _closing_on_error(run):
            briefed = await asyncio.to_thread(_briefed, request, run)
            return _keeping(run, request, await handler(briefed))

    def wrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Any]
    ) -> Any:
        run, asked = self._run(request.state, request.runtime), request.tool_call
        with _closing_on_error(run), run.call(asked["name"], asked["args"]) as call:
            result = _refusal(call, request) if call.refusal else handler(request)
            call.result = getattr(result, "content", result)
        return result

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[Any]]
    ) -> Any:
        run = await asyncio.to_thread(self._run, request.state, request.runtime)
        with _closing_on_error(run):
            async with run.call(request.tool_call["name"], request.tool_call["args"]) as call:
                result = _refusal(call, request) if call.refusal else await handler(request)
                call.result = getattr(result, "content", result)
        return result

    def after_agent(self, state: _State, runtime: Runtime[Any]) -> None:
        def ask(prompt: str) -> str:
            return state["passdown_model"].invoke(prompt, _UNSTREAMED).text

        self._run(state, runtime).finish(state["messages"][-1].text, ask)

    async def aafter_agent(self, state: _State, runtime: Runtime[Any]) -> None:
        async def ask(prompt: str) -> str:
            return (await state["passdown_model"].ainvoke(prompt, _UNSTREAMED)).text

        run = await asyncio.to_thread(self._run, state, runtime)
        await run.afinish(state["messages"][-1].text, ask)
