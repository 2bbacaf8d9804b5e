"""One session of the built-in agent: ask the model, run its tool calls, and stop at a limit.

It uses Pydantic AI's direct requests. Its `Agent` class prints a banner and checks for updates.
"""

from __future__ import annotations

import asyncio
import contextlib
import time

from pydantic_ai import exceptions
from pydantic_ai.direct import model_request
from pydantic_ai.messages import ModelRequest, ModelResponse, ToolReturnPart
from pydantic_ai.models import Model, ModelRequestParameters, infer_model
from pydantic_ai.tools import ToolDefinition

from passdown.agents.builtin.messages import Messages
from passdown.agents.builtin.tools import TOOLS, Tools, schema_of
from passdown.agents.protocol import Ending, Outcome, Request, Usage
from passdown.agents.provider_errors import ending_for, retry_after
from passdown.base.errors import PassdownError
from passdown.base.redact import scrub
from passdown.base.text import one_line
from passdown.base.version import __version__
from passdown.system.processes import Cancelled

UNKNOWN_WINDOW = 32_000
RESULT_LIMIT = 30_000  # characters
_LAST_TURN = (
    "This is your last turn, and it has no tools. Write notes for the next session: what you did,"
    " what failed and why, and what to try next."
)


def connect(name: str) -> Model:
    """Makes no request."""
    try:
        return infer_model(name)
    except ImportError as error:
        raise PassdownError(f"The provider of `{name}` is not installed.", str(error)) from None
    except Exception as error:  # each provider's library has errors of its own
        raise PassdownError(
            f"Cannot use the model `{name}`: {_said(error).rstrip('.')}.",
            "Give --model PROVIDER:NAME, with that provider's key or address in the environment.",
        ) from None


def _said(error: Exception) -> str:
    return one_line(scrub(str(error) or type(error).__name__), 600)


def _ending(error: Exception) -> Ending:
    if isinstance(error, exceptions.ModelContextWindowExceededError):
        return "crashed"
    if isinstance(error, exceptions.ModelConnectionError):
        return "interrupted"
    return ending_for(str(error), getattr(error, "status_code", 0)) or "crashed"


def _pause(error: Exception) -> float:
    stated = (getattr(error, "headers", None) or {}).get("retry-after", "")
    return float(stated) if stated.isdecimal() else retry_after(str(error))


def _cost(response: ModelResponse) -> float:
    with contextlib.suppress(LookupError, ValueError):  # a model with no known price
        stated = response.usage.cost
        return float(response.cost().total_price if stated is None else stated)
    return 0


class Loop:
    def __init__(self, name: str, window: int, request: Request, history: Messages) -> None:
        self._name, self._request, self._history = name, request, history
        self._model = connect(name)  # a client belongs to one event loop, so each run has its own
        self._window = window or self._model.context_window or UNKNOWN_WINDOW
        self._deadline = time.monotonic() + request.timeout
        self._usage = Usage()

    async def run(self) -> Outcome:
        try:
            tools = Tools(self._request, min(RESULT_LIMIT, self._window // 2), self._deadline)
        except (PassdownError, OSError) as error:
            return Outcome("unavailable", detail=str(error))
        self._history.add_prompt(self._request.prompt)
        try:
            async with self._model:
                return await self._converse(tools)
        except Cancelled:
            raise
        except Exception as error:  # a session's end is an outcome, whatever a library raised
            if time.monotonic() >= self._deadline:
                detail = f"still running after {self._request.timeout:g} s"
                return self._outcome("timed out", detail=detail)
            return self._outcome(_ending(error), detail=_said(error), pause=_pause(error))

    async def _converse(self, tools: Tools) -> Outcome:
        request, history = self._request, self._history
        while not 0 < request.max_cost <= self._usage.cost:
            last = self._usage.turns + 1 == request.max_turns
            response = await self._respond(last)
            history.add_response(response)
            self._usage += Usage(1, response.usage.total_tokens, _cost(response))
            request.on_usage(self._usage)
            # Every call gets a result, or the provider would refuse to resume.
            for call in response.tool_calls:
                if last or self._is_over():
                    result = "Not run: the session is over."
                else:
                    result = tools.call(call.tool_name, call.args_as_json_str())
                history.add_part(ToolReturnPart(call.tool_name, result, call.tool_call_id))
            if last or not response.tool_calls:
                message = (response.text or "").strip()
                return self._outcome("turn limit" if last else "finished", message)
        return self._outcome("cost limit")

    async def _respond(self, last: bool) -> ModelResponse:
        history = self._history
        if history.tokens > self._window * 3 // 4:
            history.compact(self._window // 2, keep_latest=True)
        while True:
            try:
                return await self._ask(last)
            except exceptions.ModelContextWindowExceededError:
                self._window = min(self._window, history.tokens)
                if not history.compact(self._window // 2, keep_latest=False):
                    raise

    def _is_over(self) -> bool:
        if self._request.cancel and self._request.cancel.is_set():
            raise Cancelled
        return time.monotonic() >= self._deadline

    async def _ask(self, last: bool) -> ModelResponse:
        if self._is_over():
            raise TimeoutError
        messages = self._history.messages
        offered = [
            ToolDefinition(name=name, description=t.__doc__, parameters_json_schema=schema_of(t))
            for name, t in TOOLS.items()
        ]
        if last:  # not kept in the history: after a resume it would no longer be true
            messages.append(ModelRequest.user_text_prompt(_LAST_TURN))
        parameters = ModelRequestParameters(function_tools=[] if last else offered)
        answer = asyncio.ensure_future(
            model_request(
                self._model, messages, model_request_parameters=parameters, instrument=False
            )
        )
        try:
            while not (await asyncio.wait([answer], timeout=0.05))[0]:
                if self._is_over():
                    raise TimeoutError
            return answer.result()
        finally:
            answer.cancel()
            await asyncio.gather(answer, return_exceptions=True)

    def _outcome(
        self, ending: Ending, message: str = "", detail: str = "", pause: float = 0
    ) -> Outcome:
        return Outcome(
            ending, message, detail, self._usage, self._history.id, pause, __version__, self._name
        )
