"""Claude Code, which enforces the turn and cost limits itself."""

from __future__ import annotations

import json
import time
from pathlib import Path

from passdown.hosts.claude.setup import SETUP
from passdown.hosts.claude.transcript import tokens_of
from passdown.hosts.driver import (
    Ending,
    Launch,
    Request,
    Start,
    Stream,
    Usage,
    home,
    option,
    state_folder,
)
from passdown.hosts.events import text_at
from passdown.hosts.values import at, list_at, number_at, total

_WORKING = ["--permission-mode", "acceptEdits", "--allowedTools", "Bash"]
_READING = ["--permission-mode", "dontAsk", "--disallowedTools", "Edit,Write,NotebookEdit"]
_LIMITS: dict[str, Ending] = {"error_max_turns": "turn limit", "error_max_budget_usd": "cost limit"}
_MODEL_TOKENS = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")


class ClaudeStream(Stream):
    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self._calls: set[str] = set()  # an answer comes as one event for each of its blocks
        self._billed = Usage()
        self._resets = 0.0  # when a subscription's usage limit ends

    def read(self, event: object) -> None:
        kind = text_at(event, "type")
        subtype = text_at(event, "subtype")
        if kind == "assistant":
            self._answer(at(event, "message"))
        elif kind == "result":
            self._result(event, subtype)
        elif subtype == "init":
            self.conversation = text_at(event, "session_id")
            self.version = text_at(event, "claude_code_version")
            self.model = text_at(event, "model")
        elif subtype == "api_retry":
            status = number_at(event, "error_status")
            delay = number_at(event, "retry_delay_ms")
            error = f"API error {status or '(no answer)'}: {text_at(event, 'error')}"
            self.retrying(error, number_at(event, "attempt"), delay / 1000, status)
        elif text_at(event, "rate_limit_info", "status") == "rejected":
            self._resets = number_at(event, "rate_limit_info", "resetsAt")

    def _answer(self, message: object) -> None:
        for block in list_at(message, "content"):
            if text_at(block, "type") == "tool_use":
                self.called(text_at(block, "name"), at(block, "input"))
        call = text_at(message, "id")
        if call and call not in self._calls and text_at(message, "model") != "<synthetic>":
            self._calls.add(call)
            self.usage += Usage(1, tokens_of(at(message, "usage")))

    def _result(self, event: object, subtype: str) -> None:
        """There may be several: a background subagent's end starts another turn."""
        self._bill(event)
        self.message = text_at(event, "result")
        if subtype in _LIMITS:
            self.ending = _LIMITS[subtype]
        elif subtype == "success" and not at(event, "is_error"):
            self.ending = "finished"
        elif not self.gave_up:
            listed = "; ".join(map(str, list_at(event, "errors")))
            self.fail(self.message or listed or subtype, number_at(event, "api_error_status"))
            self.wait = max(self._resets - time.time(), 0) if self.status == 429 else 0

    def _bill(self, event: object) -> None:
        models = at(event, "model_usage_since_last_result")
        if isinstance(models, dict):
            for used in models.values():
                self._billed += Usage(0, total(used, *_MODEL_TOKENS), number_at(used, "costUSD"))
        else:  # an older release
            cost = number_at(event, "total_cost_usd") - self._billed.cost
            self._billed += Usage(0, tokens_of(at(event, "usage")), cost)
        tokens = max(self._billed.tokens, self.usage.tokens)
        self.usage = Usage(self.usage.turns, tokens, self._billed.cost)


def state(request: Request) -> list[Path]:
    return [state_folder(request, "CLAUDE_CONFIG_DIR"), home(request) / ".claude.json"]


def prepare(start: Start) -> Launch:
    request = start.request
    hooks = {"hooks": SETUP.hook_table(start.passdown)}
    settings = start.scratch / "settings.json"
    settings.write_text(json.dumps(hooks if request.hooks else {"disableAllHooks": True}))
    arguments = [
        *("-p", "--output-format", "stream-json", "--verbose", "--settings", str(settings)),
        *option("--model", start.model),
        *option("--resume", request.resume),
        *option("--max-turns", request.max_turns),
        *option("--max-budget-usd", request.max_cost and f"{request.max_cost:.6f}"),
        *(_READING if request.read_only else _WORKING),
    ]
    return Launch(arguments, {}, ClaudeStream(request))
