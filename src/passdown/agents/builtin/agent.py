"""The built-in agent. This module loads without the `agent` extra, and says when it is missing."""

from __future__ import annotations

import asyncio
import os
import threading
from typing import TYPE_CHECKING

from passdown.agents.protocol import Outcome, Request
from passdown.base.errors import PassdownError
from passdown.system.extras import import_extra

if TYPE_CHECKING:
    from passdown.agents.builtin.messages import Messages

WINDOW_VARIABLE = "PASSDOWN_CONTEXT_TOKENS"
_SMALLEST_WINDOW = 1000
_REMEMBERED = 64  # conversations


def _stated_window() -> int:
    text = os.environ.get(WINDOW_VARIABLE, "").strip()
    if text and not (text.isdecimal() and len(text) < 10 and int(text) >= _SMALLEST_WINDOW):
        raise PassdownError(
            f"{WINDOW_VARIABLE} is not a number of at least {_SMALLEST_WINDOW}.",
            "Set it to the model's context window in tokens, such as 8192.",
        )
    return int(text or 0)


class BuiltinAgent:
    name = "builtin"
    guarded = True

    def __init__(self, model: str) -> None:
        if not model:
            raise PassdownError(
                "The built-in agent has no model.",
                "Give --model PROVIDER:NAME, such as anthropic:NAME, openai:NAME or ollama:NAME."
                " With --agent A,B, give the models in the same order.",
            )
        import_extra("pydantic_ai", "agent")
        from passdown.agents.builtin.loop import connect

        connect(model)  # so that a wrong name or a missing key is one error, before any work
        self._model, self._window = model, _stated_window()
        self._histories: dict[str, Messages] = {}
        self._lock = threading.Lock()

    def run(self, request: Request) -> Outcome:
        from passdown.agents.builtin.loop import Loop
        from passdown.agents.builtin.messages import Messages

        with self._lock:
            # Another process's conversation is gone, so its prompt starts a new one.
            history = self._histories.pop(request.resume, None) or Messages()
        try:
            return asyncio.run(Loop(self._model, self._window, request, history).run())
        finally:
            with self._lock:
                self._histories[history.id] = history
                if len(self._histories) > _REMEMBERED:
                    del self._histories[next(iter(self._histories))]
