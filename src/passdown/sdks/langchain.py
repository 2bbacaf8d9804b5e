"""LangChain and LangGraph: `create_agent(model, tools, middleware=[Passdown(path)])`."""

# ruff: noqa: E402  (the library is looked for first, to name its extra if it is missing)
from __future__ import annotations

import asyncio
import contextlib
import threading
from collections.abc import Awaitable, Callable, Iterator, Sequence
from functools import cached_property
from typing import Annotated, Any, NotRequired, Self

from passdown.base.errors import PassdownError
from passdown.sdks.adapter import Adapter, with_briefing
from passdown.sdks.run import Call, Run
from passdown.system.extras import import_extra

import_extra("langchain.agents", "langchain")

from langchain.agents.middleware import AgentMiddleware, AgentState
from langchain.agents.middleware.types import (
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

_UNSTREAMED: RunnableConfig = {"tags": ["nostream"]}  # the handoff is no part of the answer
_MODELS_KEPT = 1000
_STARTING = threading.Lock()


class _Invocation(str):
    """What one invocation holds. It is a blank string to whoever serialises the whole state."""

    def __init__(self, *blank: str) -> None:
        self.run: Run | None = None
        self.model: BaseChatModel | None = None


class _InvocationChannel(UntrackedValue[_Invocation]):
    """Starts each invocation full. No node writes it, so no update shows it, and none is saved."""

    def from_checkpoint(self, checkpoint: Any) -> Self:
        channel = super().from_checkpoint(checkpoint)
        channel.value = _Invocation()
        return channel

    def update(self, values: Sequence[_Invocation]) -> bool:
        return False


class _State(AgentState[Any]):
    passdown_invocation: NotRequired[Annotated[_Invocation, _InvocationChannel, PrivateStateAttr]]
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
        content = with_briefing(own, run.briefing)
    else:
        content = [*own, {"type": "text", "text": run.briefing}]
    tools = [
        tool for tool in request.tools if isinstance(tool, BaseTool) or run.offers(_name(tool))
    ]
    return request.override(system_message=SystemMessage(content), tools=tools)


def _required(model: BaseChatModel | None) -> BaseChatModel:
    if model is None:
        raise PassdownError(
            "The run was resumed here and ended without a model call, so no model is known.",
            "Give `winddown` a function that writes the handoff.",
        )
    return model


def _refusal(call: Call, request: ToolCallRequest) -> ToolMessage:
    call_id = request.tool_call["id"]
    return ToolMessage(call.refusal, tool_call_id=call_id, name=call.name, status="error")


class Passdown(Adapter, AgentMiddleware[_State, Any, Any]):
    state_schema = _State

    def _run(self, state: Any, runtime: Any) -> Run:
        """This invocation's run. One that resumes an interrupt has none yet, and verifies anew."""
        invocation: _Invocation = state.get("passdown_invocation", _Invocation())
        if invocation.run:
            return invocation.run
        with _STARTING:  # approved tool calls resume together
            if invocation.run is None:
                thread, earlier = _thread(runtime), state.get("passdown_thread")
                run = Run(self.options, [thread] if thread else [], [earlier] if earlier else [])
                run.may_end_unseen = True  # a recursion limit is raised outside any middleware
                requests = (m.text for m in reversed(state["messages"]) if m.type == "human")
                run.request = next(requests, "")
                invocation.run = run
            return invocation.run

    @cached_property
    def _models(self) -> dict[str, BaseChatModel]:
        """By unfinished thread: a resumed invocation may end without calling its model."""
        return {}

    def _keep_model(self, request: ModelRequest[Any]) -> None:
        state: Any = request.state
        state["passdown_invocation"].model = request.model
        if thread := _thread(request.runtime):
            self._models[thread] = request.model
            for oldest in list(self._models)[:-_MODELS_KEPT]:
                self._models.pop(oldest, None)

    def _take_model(self, state: _State, runtime: Runtime[Any]) -> BaseChatModel | None:
        earlier = self._models.pop(_thread(runtime), None)
        return state["passdown_invocation"].model or earlier

    def before_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any] | None:
        self._run(state, runtime)
        thread = _thread(runtime)
        return None if thread == state.get("passdown_thread", "") else {"passdown_thread": thread}

    async def abefore_agent(self, state: _State, runtime: Runtime[Any]) -> dict[str, Any] | None:
        return await asyncio.to_thread(self.before_agent, state, runtime)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> Any:
        run = self._run(request.state, request.runtime)
        self._keep_model(request)
        with _closing_on_error(run):
            return handler(_briefed(request, run))

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> Any:
        run = await asyncio.to_thread(self._run, request.state, request.runtime)
        self._keep_model(request)
        with _closing_on_error(run):
            return await handler(await asyncio.to_thread(_briefed, request, run))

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
        model = self._take_model(state, runtime)

        def ask(prompt: str) -> str:
            return _required(model).invoke(prompt, _UNSTREAMED).text

        self._run(state, runtime).finish(state["messages"][-1].text, ask)

    async def aafter_agent(self, state: _State, runtime: Runtime[Any]) -> None:
        model = self._take_model(state, runtime)

        async def ask(prompt: str) -> str:
            return (await _required(model).ainvoke(prompt, _UNSTREAMED)).text

        run = await asyncio.to_thread(self._run, state, runtime)
        await run.afinish(state["messages"][-1].text, ask)
