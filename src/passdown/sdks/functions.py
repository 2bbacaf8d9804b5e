"""Guard plain Python functions, for a framework that has no adapter, or for no framework."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import inspect
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from contextvars import ContextVar
from typing import Any, ParamSpec, TypeVar, cast

from passdown.base.errors import PassdownError, Refused, Stopped
from passdown.sdks.actions import Does
from passdown.sdks.adapter import Adapter
from passdown.sdks.run import Call, Run, Schemas

P = ParamSpec("P")
T = TypeVar("T")
Functions = Iterable[Callable[..., Any]]
_current: ContextVar[Run] = ContextVar("passdown_run")
_TYPES = {"str": "string", "int": "integer", "float": "number", "bool": "boolean"}


@contextlib.contextmanager
def _as_current(run: Run) -> Iterator[None]:
    """Make this the run that guarded functions answer to, and close it however the block ends."""
    token = _current.set(run)
    try:
        yield
    finally:
        _current.reset(token)
        run.close()


def _current_run(tool: str) -> Run:
    if (run := _current.get(None)) is None:
        raise PassdownError(
            f"`{tool}` is guarded, and was called outside a passdown run.",
            "Call it inside one; a thread of your own needs contextvars.copy_context().run.",
        )
    return run


def guarded(does: Does | None = None) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Put each call to the guard of the current run. A refusal raises Refused or Stopped."""

    def decorate(function: Callable[P, T]) -> Callable[P, T]:
        if not callable(function):  # a bare `@guarded`, and this is the function's first call
            raise PassdownError("`guarded` needs its brackets.", "Write `@guarded()`.")
        name, signature = function.__name__, inspect.signature(function)
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise PassdownError(
                f"`{name}` is a generator, whose work happens after the call.",
                "Guard the function that does the work.",
            )

        def begin(args: Any, kwargs: Any) -> Call:
            bound = signature.bind(*args, **kwargs)
            bound.apply_defaults()
            return _current_run(name).call(name, {**kwargs, **bound.arguments}, does)

        def refuse_if_due(call: Call) -> None:
            if call.refusal:
                error = Stopped if _current_run(name).session.record.stopped else Refused
                raise error(call.refusal)

        @functools.wraps(function)
        def plain(*args: P.args, **kwargs: P.kwargs) -> Any:
            with begin(args, kwargs) as call:
                refuse_if_due(call)
                call.result = function(*args, **kwargs)
            return call.result

        @functools.wraps(function)
        async def awaited(*args: P.args, **kwargs: P.kwargs) -> Any:
            async with begin(args, kwargs) as call:
                refuse_if_due(call)
                call.result = await cast("Awaitable[Any]", function(*args, **kwargs))
            return call.result

        return cast("Callable[P, T]", awaited if inspect.iscoroutinefunction(function) else plain)

    return decorate


def _schemas(functions: Functions) -> Schemas:
    """Each function's parameters: their names, which are required, and the simple types."""
    schemas = {}
    for function in functions:
        parameters = inspect.signature(function).parameters.values()
        named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        types = {p.name: str(getattr(p.annotation, "__name__", p.annotation)) for p in named}
        schemas[function.__name__] = {
            "properties": {name: {"type": _TYPES.get(kind, "any")} for name, kind in types.items()},
            "required": [p.name for p in named if p.default is p.empty],
        }
    return schemas


class Passdown(Adapter):
    """Opens runs for your own agent loop."""

    def _open(self, tools: Functions | None, conversation: str, resume: bool) -> Run:
        ids = [conversation] if conversation else []
        run = Run(self.options, ids, ids if resume else ())
        run.stand_up(None if tools is None else _schemas(tools))
        return run

    @contextlib.contextmanager
    def run(
        self,
        tools: Functions | None = None,
        *,
        ask: Callable[[str], str] | None = None,
        conversation: str = "",
        resume: bool = False,
    ) -> Iterator[Run]:
        """`tools` are fingerprinted. `ask` puts one prompt to your model, for the handoff."""
        run = self._open(tools, conversation, resume)
        with _as_current(run):
            yield run
            run.finish(run.answer, ask)

    @contextlib.asynccontextmanager
    async def arun(
        self,
        tools: Functions | None = None,
        *,
        ask: Callable[[str], Awaitable[str]] | None = None,
        conversation: str = "",
        resume: bool = False,
    ) -> AsyncIterator[Run]:
        run = await asyncio.to_thread(self._open, tools, conversation, resume)
        with _as_current(run):
            yield run
            await run.afinish(run.answer, ask)
