"""Claude Code's conversations, and how to start one."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from passdown.base.text import seconds_of
from passdown.hosts.claude import events
from passdown.hosts.conversation import (
    Conversation,
    Launch,
    Remark,
    exit_failure,
    files_for,
    last_rows,
    newest_first,
    opening_row,
    own_folder,
    tool_remarks,
)
from passdown.hosts.events import text_at
from passdown.hosts.transcript import joined_text
from passdown.hosts.values import at, list_at

_WRITERS = ("Write", "Edit", "MultiEdit", "NotebookEdit")
_NOT_THE_CONVERSATION = ("isSidechain", "isMeta", "isCompactSummary")
# Its own commands, such as /model or !ls, and their output. A skill begins <command-message>.
_FOR_THE_PROGRAM = ("<command-name>", "<local-command-", "<bash-")


def launch(prompt: str, briefing: Path, attach: bool) -> Launch:
    if attach:
        prompt += f' @"{briefing}"'
    # With `--add-dir` it would first ask whether the person trusts that folder.
    return Launch([prompt, "--allowedTools", f"Read(/{briefing.as_posix()})"])


def find(root: Path) -> Iterator[Conversation]:
    files = files_for(own_folder("CLAUDE_CONFIG_DIR") / "projects", root, "*.jsonl")
    for modified, file in newest_first(files):
        folder = text_at(opening_row(file, "cwd"), "cwd")
        yield Conversation(file.stem, modified, folder, partial(_remarks, file), str(file))


def _remarks(file: Path) -> Iterator[Remark]:
    calls: dict[str, object] = {}
    for row in last_rows(file):
        if any(at(row, mark) for mark in _NOT_THE_CONVERSATION):
            continue
        time = seconds_of(text_at(row, "timestamp"))
        if at(row, "isApiErrorMessage"):
            yield Remark("failed", time)
        elif text_at(row, "type") == "assistant":
            yield from _answer(at(row, "message"), time, calls)
        elif text_at(row, "type") == "user":
            yield from _results(row, time, calls)
            yield from _request(row, at(row, "message", "content"), time)
        elif text_at(row, "attachment", "commandMode") == "prompt":  # typed while it worked
            yield from _request(at(row, "attachment"), at(row, "attachment", "prompt"), time)


def _answer(message: object, time: float, calls: dict[str, object]) -> Iterator[Remark]:
    if text_at(message, "model") == "<synthetic>":
        return
    if words := joined_text(at(message, "content")):
        goes_on = text_at(message, "stop_reason") in ("tool_use", "max_tokens")
        yield Remark("said" if goes_on else "answered", time, words)
    for block in list_at(message, "content"):
        if text_at(block, "type") == "tool_use":
            calls[text_at(block, "id")] = block
            yield Remark("used", time)


def _results(row: object, time: float, calls: dict[str, object]) -> Iterator[Remark]:
    for block in list_at(row, "message", "content"):
        if call := calls.pop(text_at(block, "tool_use_id"), None):
            error = joined_text(at(block, "content")) if at(block, "is_error") else ""
            failure = exit_failure(error, r"^Exit code (\d+)")
            if failure or not error:  # any other error means that the call did not run
                tool = text_at(call, "name")
                yield from tool_remarks(time, tool, at(call, "input"), _WRITERS, failure)


def _request(row: object, content: object, time: float) -> Iterator[Remark]:
    words = events.parse("UserPromptSubmit", {"prompt": joined_text(content)}).text.strip()
    if words.startswith("[Request interrupted by user"):
        yield Remark("interrupted", time)
        return
    if text_at(row, "origin", "kind") not in ("", "human") or at(row, "isMeta"):
        return
    if words.startswith("<command-message>"):
        words = " ".join(re.findall(r"<command-(?:name|args)>(.*?)</command-", words, re.DOTALL))
    if words and not words.startswith(_FOR_THE_PROGRAM):
        yield Remark("asked", time, words, branch=text_at(row, "gitBranch"))
