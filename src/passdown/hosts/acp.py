"""A client of the Agent Client Protocol, version 1: JSON-RPC, with a message on each line.

We offer the agent no files and no terminal, so it uses its own tools and asks when it sees fit.
"""

from __future__ import annotations

import json
import math
import queue
import re
import time
from collections.abc import Generator, Iterable
from typing import Any, TypeAlias

from passdown.base.sizes import MEGABYTE
from passdown.base.text import one_line
from passdown.base.version import __version__
from passdown.contract.action import Action
from passdown.hosts.acp_calls import actions_of
from passdown.hosts.driver import Ending, Guard, Request, Stream, Usage
from passdown.hosts.events import text_at
from passdown.hosts.values import at, decode, list_at, number_at, storable, table_at, total

# Yields each request's method and parameters, and is sent its result.
_Steps: TypeAlias = Generator[tuple[str, dict[str, object]], object, None]

PROTOCOL = 1
OPENING_SECONDS = 120  # for each answer before the prompt
_PARTING_SECONDS = 3  # to report its usage and save the conversation
_MOST_OUTPUT = 256 * MEGABYTE
_MOST_WAITING = 1000  # stray lines in a row, calls under way, or answers that it has not read
_NEEDS_LOG_IN = -32000
_NO_SUCH_METHOD = -32601
_REASONS_TOLD = 10
_AFTER_REFUSAL = (
    "No person rejected your tool call. {reasons}\n"
    "Go on from where you were. If nothing is left to do, give your final message in full."
)


class AcpStream(Stream):
    """`model` is one to choose through the protocol. A host's subclass reads its own additions."""

    exit_code_counts = False

    def __init__(self, request: Request, guard: Guard, model: str = "") -> None:
        super().__init__(request)
        self.calls: dict[str, dict[str, Any]] = {}  # those under way, by id
        self._guard, self._wanted_model = guard, model
        self._outbox: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._session = self._method = self._log_in = ""
        self._request_id = self._received = self._strays = 0
        self._asked: set[str] = set()
        self._shown: set[str] = set()
        self._untold: list[str] = []  # reasons for refusals
        self._answering = self._over = False
        self._earlier_cost = 0.0
        self._answer_by = self._leave_by = math.inf
        self._steps = self._converse()
        self._ask(*next(self._steps))

    # The conversation

    def _converse(self) -> _Steps:
        client = {"name": "passdown", "version": __version__}
        greeting = {"protocolVersion": PROTOCOL, "clientCapabilities": {}, "clientInfo": client}
        agent = yield "initialize", greeting
        if (spoken := at(agent, "protocolVersion")) != PROTOCOL:
            self._give_up("unavailable", f"it speaks version {spoken} of ACP, and not {PROTOCOL}")
            return
        self.version = text_at(agent, "agentInfo", "version")
        ways = list_at(agent, "authMethods")
        self._log_in = text_at(ways[0], "description") if ways else ""
        yield from self._open(table_at(agent, "agentCapabilities"))
        if not self._over:
            self._guard.stands()
            yield from self._work()

    def _open(self, abilities: dict[str, Any]) -> _Steps:
        place: dict[str, object] = {"cwd": str(self.request.workspace.absolute()), "mcpServers": []}
        resuming = "session/load" if abilities.get("loadSession") else ""
        if at(abilities, "sessionCapabilities", "resume") is not None:
            resuming = "session/resume"  # which does not send the whole history again
        if not self.request.resume:
            session = yield "session/new", place
            self._session = text_at(session, "sessionId")
        elif resuming:
            session = yield resuming, place | {"sessionId": self.request.resume}
            self._session = self.request.resume
        if not self._session:
            self._give_up("unavailable", "it opened no session")
            return
        self.conversation = self._session if resuming else ""
        # The mode of that name is the one in which agents ask.
        modes = [text_at(mode, "id") for mode in list_at(session, "modes", "availableModes")]
        if "default" in modes and text_at(session, "modes", "currentModeId") != "default":
            yield "session/set_mode", {"sessionId": self._session, "modeId": "default"}
        yield from self._choose_model(session)

    def _choose_model(self, session: object) -> _Steps:
        options = list_at(session, "configOptions")
        option = next((each for each in options if at(each, "category") == "model"), None)
        current = text_at(option, "currentValue") or text_at(session, "models", "currentModelId")
        wanted = self._wanted_model
        self.model = wanted or self.model or self.model_named(current)
        if wanted in ("", current):
            return
        if option:
            choice = {"sessionId": self._session, "configId": at(option, "id"), "value": wanted}
            yield "session/set_config_option", choice
        elif current:
            yield "session/set_model", {"sessionId": self._session, "modelId": wanted}
        else:
            self._give_up("unavailable", "it offers no choice of model, so put that in its command")

    def _work(self) -> _Steps:
        """A refusal has no place for its reason, so that goes in a further prompt."""
        text = self.request.prompt
        while True:
            self._answering = False
            prompt = [{"type": "text", "text": text}]
            result = yield "session/prompt", {"sessionId": self._session, "prompt": prompt}
            self.count_tokens(total(at(result, "usage"), "totalTokens"))
            if self.cut or self.error:
                return
            if not self._untold:
                self._conclude(text_at(result, "stopReason"))
                return
            self.going_on()
            if self.cut:
                return
            text = _AFTER_REFUSAL.format(reasons="\n".join(self._untold))
            self._untold.clear()
            self.calls.clear()

    def _conclude(self, reason: str) -> None:
        if reason == "end_turn":
            self.ending = "finished"
        elif reason == "max_turn_requests":
            self.ending = "turn limit"
        else:
            self._give_up("crashed", f"it stopped with the reason `{reason}`")

    def _give_up(self, ending: Ending, why: str) -> None:
        self.ending, self.error = ending, why
        self._part(0)

    def _part(self, seconds: float = _PARTING_SECONDS) -> None:
        self._over = True
        self._leave_by = min(self._leave_by, time.monotonic() + seconds)
        self._outbox.put(None)

    # What a host's subclass may know better

    def model_named(self, model_id: str) -> str:
        return model_id

    def count_tokens(self, tokens: int) -> None:
        """Given the figure that ends a prompt."""
        self.usage += Usage(tokens=tokens)

    def actions(self, call: object) -> list[Action]:
        return actions_of(call, str(self.request.workspace))

    def update(self, kind: str, update: dict[str, Any]) -> None:
        if kind == "agent_message_chunk" and (text := text_at(update, "content", "text")):
            self._answer()
            self.message = (self.message + text)[-MEGABYTE:]
        elif kind in ("tool_call", "tool_call_update"):
            self._follow_call(update, is_new=kind == "tool_call")
        elif kind == "usage_update" and (cost := _dollars(update) - self._earlier_cost) > 0:
            self.usage = Usage(self.usage.turns, self.usage.tokens, cost)

    # Tool calls

    def _answer(self) -> None:
        """The protocol does not count model calls, so each answer after a tool's result is one."""
        if not self._answering:
            self.going_on()
            self._answering = True
            self.usage += Usage(turns=1)
            self.message = ""

    def _merged(self, news: dict[str, Any]) -> dict[str, Any]:
        call_id = text_at(news, "toolCallId")
        if call_id not in self.calls:
            self._answer()
        call = self.calls.setdefault(call_id, {})
        call |= {key: value for key, value in news.items() if value}
        return call

    def _show(self, call_id: str, call: object) -> None:
        if call_id not in self._shown:
            self._shown.add(call_id)
            subject = self.actions(call)[0].target or text_at(call, "title")
            self.request.on_tool(text_at(call, "kind") or "tool", storable(subject))

    def _follow_call(self, news: dict[str, Any], *, is_new: bool) -> None:
        call_id = text_at(news, "toolCallId")
        if not is_new and call_id not in self.calls:
            return
        call = self._merged(news)
        status = text_at(call, "status")
        if status in ("in_progress", "completed", "failed"):  # its arguments are whole by now
            self._show(call_id, call)
        if status not in ("completed", "failed"):
            return
        asked = call_id in self._asked
        self._guard.finished(self.actions(call), failed=status == "failed", asked=asked)
        del self.calls[call_id]
        self._asked.discard(call_id)
        self._shown.discard(call_id)
        self._answering = False
        if not self.calls:
            self.going_on()

    def _permit(self, asked: object) -> dict[str, object]:
        news = table_at(asked, "toolCall")
        call_id = text_at(news, "toolCallId")
        announced = self.actions(self.calls[call_id]) if call_id in self.calls else []
        call = self._merged(news)
        if self.cut:
            return {"outcome": "cancelled"}
        self._show(call_id, call)
        if self.request.cancel and self.request.cancel.is_set():
            return {"outcome": "cancelled"}
        # A patch may be announced whole, and then asked about by one of its files.
        actions = [*self.actions(call), *(each for each in announced if each.kind == "write")]
        options = {
            text_at(each, "kind"): at(each, "optionId") for each in list_at(asked, "options")
        }
        # Never an "always": it would stop asking, and may save that in the user's settings.
        reason = "passdown can allow a call only once, and that was not offered."
        if "allow_once" in options:
            reason = self._guard.refusal(actions)
        if not reason:
            self._asked.add(call_id)
            return {"outcome": "selected", "optionId": options["allow_once"]}
        if reason not in self._untold and len(self._untold) < _REASONS_TOLD:
            self._untold.append(reason)
        del self.calls[call_id]  # not every agent reports the end of a refused call
        self._shown.discard(call_id)
        self._answering = False
        if "reject_once" in options:
            return {"outcome": "selected", "optionId": options["reject_once"]}
        return {"outcome": "cancelled"}

    # JSON-RPC

    def stdin(self) -> Iterable[str]:
        return iter(self._outbox.get, None)

    def _send(self, **message: object) -> None:
        self._outbox.put(json.dumps({"jsonrpc": "2.0", **message}) + "\n")

    def _ask(self, method: str, params: dict[str, object]) -> None:
        self._request_id += 1
        self._method = method
        if method == "session/prompt":
            self.unready, self._answer_by = "", math.inf
        else:
            self.unready = f"it did not answer ACP's `{method}`"
            self._answer_by = time.monotonic() + OPENING_SECONDS
        self._send(id=self._request_id, method=method, params=params)

    def on_line(self, line: str) -> None:
        with self._lock:
            if self._over:
                return
            self._received += len(line)
            message = decode(line)
            if at(message, "jsonrpc"):
                self._strays = 0
                self.read(message)
            else:
                self._stray(line)
            self._hold_to_limits()

    def _stray(self, line: str) -> None:
        """Some agents print a banner, or let a library's log through."""
        self._strays += 1
        if self.unready and self._strays == 1:
            self.unready += f", but printed `{one_line(line[:1000], 100)}`"

    def _hold_to_limits(self) -> None:
        waiting = max(self._strays, len(self.calls), self._outbox.qsize())
        if self._received > _MOST_OUTPUT or waiting > _MOST_WAITING:
            if self.unready:
                self._give_up("unavailable", f"{self.unready}, and flooded its output")
            else:
                self._give_up("crashed", "it flooded its output")
        elif self.cut and self._leave_by == math.inf:
            self._send(method="session/cancel", params={"sessionId": self._session})
            self._leave_by = time.monotonic() + _PARTING_SECONDS

    def read(self, event: object) -> None:
        method, number, params = text_at(event, "method"), at(event, "id"), at(event, "params")
        if not method:
            if number == self._request_id:
                self._answered(event)
        elif number is None:
            if method == "session/update":
                self._updated(table_at(params, "update"))
        elif method == "session/request_permission":
            self._send(id=number, result={"outcome": self._permit(params)})
        else:
            self._send(id=number, error={"code": _NO_SUCH_METHOD, "message": "Method not found"})

    def _updated(self, update: dict[str, Any]) -> None:
        if self.unready:  # a resumed conversation's history
            self._earlier_cost = _dollars(update) or self._earlier_cost
        else:
            self.update(text_at(update, "sessionUpdate"), update)

    def _answered(self, answer: object) -> None:
        if error := at(answer, "error"):
            self._refused(error)
            return
        try:
            self._ask(*self._steps.send(at(answer, "result")))
        except StopIteration:
            self._part()

    def _refused(self, error: object) -> None:
        code, said = at(error, "code"), text_at(error, "message")
        if self.unready and code == _NEEDS_LOG_IN:
            self._give_up("unavailable", f"it is not logged in ({said}). {self._log_in}".strip())
            return
        if data := at(error, "data"):
            said += f": {text_at(data, 'details') or text_at(data, 'message') or json.dumps(data)}"
        if self.unready:
            said = f"it refused ACP's `{self._method}`: {said}"
        # An HTTP status is given as the code, or else opens the provider's words.
        status = re.match(r"[45]\d\d\b", str(code)) or re.search(r"(?:^|(?<=: ))[45]\d\d\b", said)
        self.fail(said, int(status[0]) if status else 0)
        self._part()

    def enough(self) -> bool:
        super().enough()
        return time.monotonic() > min(self._answer_by, self._leave_by)

    def close(self) -> None:
        self._part(0)


def _dollars(update: object) -> float:
    """The whole conversation's cost so far."""
    return number_at(update, "cost", "amount") if at(update, "cost", "currency") == "USD" else 0
