"""Pydantic AI: `Agent(model, capabilities=[Passdown(path)])`."""

# ruff: noqa: E402  (the library is looked for first, to name its extra if it is missing)
from __future__ import annotations

import asyncio
import copy
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

from passdown.sdks.actions import reads
from passdown.sdks.adapter import Adapter
from passdown.sdks.run import Run
from passdown.system.extras import import_extra

import_extra("pydantic_ai", "pydantic-ai")

from pydantic_ai import DeferredToolRequests, ModelRequest, ModelResponse, direct
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.messages import InstructionPart

if TYPE_CHECKING:
    from pydantic_ai import AgentRunResult, RunContext, ToolCallPart, ToolDefinition
    from pydantic_ai.models import ModelRequestContext

_PROVIDER_IDS = ("openai_conversation_id", "openai_previous_response_id")
# The library adds a search among deferred tools, as a native tool and as a function.
_NATIVE_SEARCH, _FUNCTION_SEARCH = "tool_search", "tool-search"


class Passdown(Adapter, AbstractCapability[Any]):
    _run: Run
    _last: ModelRequestContext

    async def for_run(self, ctx: RunContext[Any]) -> Self:
        return copy.copy(self)

    async def wrap_run(
        self, ctx: RunContext[Any], *, handler: Callable[[], Awaitable[AgentRunResult[Any]]]
    ) -> AgentRunResult[Any]:
        ids = [ctx.conversation_id] if ctx.conversation_id else []
        resumed = list({each.conversation_id for each in ctx.messages if each.conversation_id})
        run = self._run = await asyncio.to_thread(Run, self.options, ids, resumed)
        parts = [ctx.prompt] if isinstance(ctx.prompt, str) else ctx.prompt or []
        run.request = "\n".join(part for part in parts if isinstance(part, str))
        try:
            result = await handler()
            if not isinstance(result.output, DeferredToolRequests):
                await run.afinish(result.output, self._ask)
            return result
        finally:
            run.close()

    async def before_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        self._last = request_context
        return await asyncio.to_thread(self._prepare, request_context)

    def _prepare(self, request: ModelRequestContext) -> ModelRequestContext:
        run, given = self._run, request.model_request_parameters
        kept = [(request.model_settings or {}).get(key) for key in _PROVIDER_IDS]
        run.tie(*(str(each) for each in kept if each and each != "auto"), resumed=True)
        run.stand_up({tool.name: tool.parameters_json_schema for tool in given.function_tools})
        parts = [part for part in given.instruction_parts or () if part.content != run.briefing]
        request.model_request_parameters = replace(
            given,
            function_tools=[
                tool
                for tool in given.function_tools
                if tool.kind != "external" or run.offers(tool.name)
            ],
            native_tools=[
                tool
                for tool in given.native_tools
                if tool.kind == _NATIVE_SEARCH or run.offers(tool.kind)
            ],
            instruction_parts=[*parts, InstructionPart(run.briefing)],
        )
        return request

    async def after_model_request(
        self, ctx: RunContext[Any], *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        if response.provider_response_id:
            await asyncio.to_thread(self._run.tie, response.provider_response_id)
        return response

    async def wrap_tool_execute(
        self,
        ctx: RunContext[Any],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: dict[str, Any],
        handler: Callable[[dict[str, Any]], Awaitable[Any]],
    ) -> Any:
        does = reads() if tool_def.tool_kind == _FUNCTION_SEARCH else None
        # A tool whose one parameter is a model gets it whole; its fields are in the call.
        async with self._run.call(tool_def.name, call.args_as_dict() | args, does) as guarded:
            guarded.result = guarded.refusal or await handler(args)
        return guarded.result

    async def _ask(self, prompt: str) -> str:
        settings: Any = {
            key: value
            for key, value in (self._last.model_settings or {}).items()
            if key not in (*_PROVIDER_IDS, "tool_choice", "parallel_tool_calls")
        }
        messages = [ModelRequest.user_text_prompt(prompt)]
        reply = await direct.model_request(self._last.model, messages, model_settings=settings)
        return reply.text or ""
