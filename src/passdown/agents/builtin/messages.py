"""The built-in agent's conversation, and its compaction, which calls no model.

Past three quarters of the context, the oldest steps become an outline until half is left. The
briefing, later prompts and the latest step stay word for word. The conversation is kept only in
memory, so a new run starts from the briefing.
"""

from __future__ import annotations

import os

from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelRequestPart,
    ModelResponse,
    SystemPromptPart,
    ToolReturnPart,
    UserPromptPart,
)

from passdown.base.text import one_line

CHARACTERS_A_TOKEN = 3  # code is denser than prose
_ROLE = "You work in a project folder. Use the tools to act, then answer in a few words."
_DIGEST = "Earlier steps were removed to save room. Read again what you need. The latest were:"


def _size(message: ModelMessage) -> int:
    """In characters."""
    return sum(
        len(str(getattr(part, "content", None) or getattr(part, "args", "")))
        for part in message.parts
    )


def _outline(message: ModelMessage) -> list[str]:
    if isinstance(message, ModelResponse):
        said = [f"You said: {one_line(message.text, 400)}"] if message.text else []
        return said + [
            f"You called {call.tool_name} {one_line(str(call.args), 160)}"
            for call in message.tool_calls
        ]
    results = [part for part in message.parts if isinstance(part, ToolReturnPart)]
    return [f"  Result: {one_line(str(part.content), 120)}" for part in results]


class Messages:
    def __init__(self) -> None:
        self.id = os.urandom(8).hex()
        self._prompts: list[str] = []  # those before the steps, word for word
        self._digest: list[str] = []
        self._steps: list[ModelMessage] = []  # a response, the request that follows it, and so on
        self._uncounted = 0  # how many more tokens the provider counted than we estimated

    @property
    def messages(self) -> list[ModelMessage]:
        digest = ["\n".join([_DIGEST, *self._digest])] if self._digest else []
        opening = UserPromptPart("\n\n".join([*self._prompts, *digest]))
        return [ModelRequest([SystemPromptPart(_ROLE), opening]), *self._steps]

    @property
    def tokens(self) -> int:
        return sum(map(_size, self.messages)) // CHARACTERS_A_TOKEN + self._uncounted

    def add_prompt(self, text: str) -> None:
        if self._steps:
            self.add_part(UserPromptPart(text))
        elif text not in self._prompts:
            self._prompts.append(text)

    def add_part(self, part: ModelRequestPart) -> None:
        last = self._steps[-1]
        if isinstance(last, ModelRequest):
            last.parts = [*last.parts, part]
        else:
            self._steps.append(ModelRequest([part]))

    def add_response(self, response: ModelResponse) -> None:
        self._steps.append(response)
        if response.usage.total_tokens:
            self._uncounted += response.usage.total_tokens - self.tokens

    def compact(self, tokens: int, *, keep_latest: bool) -> bool:
        """Outline the oldest steps until about this much is left. False if there were none."""
        kept = 2 if keep_latest else 0
        if len(self._steps) <= kept:
            return False
        # The estimate's error belongs mostly to the steps, so it shrinks with them.
        counted, self._uncounted = self.tokens, 0
        room = self.tokens * tokens // max(counted, 1)
        while True:
            removed, self._steps = self._steps[:2], self._steps[2:]
            for message in removed:
                self._digest += _outline(message)
                for part in message.parts:
                    if isinstance(part, UserPromptPart) and part.content not in self._prompts:
                        self._prompts.append(str(part.content))
            while len(self._digest) > 3 and sum(map(len, self._digest)) > tokens:
                del self._digest[0]
            if len(self._steps) <= kept or self.tokens <= room:
                return True
