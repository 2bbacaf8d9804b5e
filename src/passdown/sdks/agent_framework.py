"""Microsoft Agent Framework: `Agent(client, middleware=[Passdown(path)])`."""

# ruff: noqa: E402  (the library is looked for first, to name its extra if it is missing)
from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from passdown.sdks.adapter import Adapter, with_briefing
from passdown.sdks.run import Run
from passdown.system.extras import import_extra

import_extra("agent_framework", "agent-framework")

from agent_framework import (
    AgentContext,
    AgentMiddleware,
    AgentResponse,
    AgentSession,
    ChatContext,
    ChatMiddleware,
    FunctionInvocationContext,
    FunctionMiddleware,
    FunctionTool,
    Message,
)

Next = Callable[[], Awaitable[None]]
_MARK = "passdown"  # in a session's state, once it has been through a run


def _provider_ids(session: AgentSession | None) -> list[str]:
    return [str(session.service_session_id)] if session and session.service_session_id else []


def _name(tool: Any) -> str:
    if isinstance(tool, Mapping):
        return str(tool.get("name") or tool.get("type"))
    return str(getattr(tool, "name", None) or getattr(tool, "type", type(tool).__name__))


class _Briefing(ChatMiddleware):
    """Sees each request to the model, with the tools that MCP servers and providers added."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._last: ChatContext | None = None

    async def process(self, context: ChatContext, call_next: Next) -> None:
        self._last = context
        context.options = await asyncio.to_thread(self._prepare, dict(context.options or {}))
        await call_next()

    def _prepare(self, options: dict[str, Any]) -> dict[str, Any]:
        run, tools = self._run, options.get("tools") or []
        run.stand_up({t.name: t.parameters() for t in tools if isinstance(t, FunctionTool)})
        if tools:
            options["tools"] = [
                tool
                for tool in tools
                if (isinstance(tool, FunctionTool) and not tool.declaration_only)
                or run.offers(_name(tool))
            ]
        return options | {"instructions": with_briefing(options.get("instructions"), run.briefing)}

    async def ask(self, prompt: str) -> str:
        assert self._last is not None
        options: Any = {k: v for k, v in (self._last.options or {}).items() if k == "model"}
        reply = await self._last.client.get_response([Message("user", [prompt])], options=options)
        return str(reply.text)


class _Guard(FunctionMiddleware):
    def __init__(self, run: Run) -> None:
        self._run = run

    async def process(self, context: FunctionInvocationContext, call_next: Next) -> None:
        async with self._run.call(context.function.name, dict(context.arguments)) as call:
            if call.refusal:
                context.result = call.refusal
                return
            await call_next()
            parts = context.result if isinstance(context.result, list) else [context.result]
            call.result = " ".join(str(getattr(part, "text", part)) for part in parts)


class Passdown(Adapter, AgentMiddleware):
    def _open(self, context: AgentContext) -> Run:
        session = context.session
        ids = [session.session_id] if session else []
        resumed = _provider_ids(session)
        if session and _MARK in session.state:
            resumed += ids
        for options in (getattr(context.agent, "default_options", None), context.options):
            if conversation := (options or {}).get("conversation_id"):
                resumed.append(conversation)
        run = Run(self.options, ids, resumed)
        run.request = next((m.text for m in reversed(context.messages) if m.role == "user"), "")
        if session:
            session.state[_MARK] = True
        return run

    async def process(self, context: AgentContext, call_next: Next) -> None:
        run = await asyncio.to_thread(self._open, context)
        briefing = _Briefing(run)
        others = context.client_kwargs.get("middleware", ())
        context.client_kwargs["middleware"] = [*others, briefing, _Guard(run)]

        def close() -> None:
            run.tie(*_provider_ids(context.session))
            run.close()

        async def finish(response: AgentResponse[Any]) -> AgentResponse[Any]:
            await asyncio.to_thread(run.tie, *_provider_ids(context.session))
            if not response.user_input_requests:
                await run.afinish(response.text, briefing.ask)
            return response

        if context.stream:
            context.stream_result_hooks.append(finish)
            context.stream_cleanup_hooks.append(close)
            await call_next()
            return
        try:
            await call_next()
            if isinstance(context.result, AgentResponse):
                await finish(context.result)
        finally:
            close()
