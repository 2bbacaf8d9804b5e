"""How much of a request, a message or a command the trail keeps."""

from __future__ import annotations

from passdown.base.redact import scrub
from passdown.base.text import shortened

REQUEST_BYTES = 4000
MESSAGE_BYTES = 1500
OLDER_MESSAGE_BYTES = 300  # for all but the newest two turns
COMMAND_BYTES = 300
SESSION_BYTES = 32_000
_SCRUBBED = 40_000  # characters at each end of a huge text, well past what is kept of it
# `passdown continue` begins a session with this. It arrives as a prompt, and is not the person's.
OPENING = "Continue the work that passdown's briefing describes."


def kept_words(text: str, limit: int) -> str:
    """Secrets go before the text is cut, since half of one would not be recognised."""
    text = text.strip()
    if len(text) > 2 * _SCRUBBED:
        text = f"{text[:_SCRUBBED]}\n{text[-_SCRUBBED:]}"
    return shortened(scrub(text), limit)


def kept_request(prompt: str) -> str:
    if prompt.lstrip().startswith(OPENING):
        return ""
    return kept_words(prompt, REQUEST_BYTES)
