"""Any shell command as an agent: the prompt on stdin, the final message on stdout."""

from __future__ import annotations

from dataclasses import dataclass

from passdown.agents.protocol import Outcome, Request, Usage
from passdown.agents.provider_errors import retry_after, says_no_credit, says_try_later
from passdown.system.processes import run_process

TRY_LATER = 75  # EX_TEMPFAIL


@dataclass(frozen=True)
class CommandAgent:
    command: str
    name: str = "command"
    guarded: bool = False

    def run(self, request: Request) -> Outcome:
        env = {**request.env, "PASSDOWN_MAX_TURNS": str(request.max_turns or "")}
        ran = run_process(
            self.command,
            request.workspace,
            request.timeout,
            env=env,
            stdin=request.prompt,
            cancel=request.cancel,
            inside=request.inside(),
        )
        message, usage = ran.stdout.strip(), Usage(turns=1)
        if ran.code == 0:
            return Outcome("finished", message, usage=usage)
        if ran.code is None:
            return Outcome(
                "timed out", message, f"still running after {request.timeout:g} s", usage
            )
        # Only its last words: earlier output may well be about rate limits in the user's own code.
        last = " ".join(text.strip().rpartition("\n")[2][-300:] for text in (ran.stderr, message))
        detail = f"exit {ran.code}: {last.strip()}".rstrip(": ")
        if ran.code in (126, 127, 9009) and not message:
            return Outcome("unavailable", detail=detail)
        if ran.code != TRY_LATER and says_no_credit(last):
            return Outcome("unavailable", detail=detail)
        if ran.code == TRY_LATER or says_try_later(last):
            return Outcome("interrupted", detail=detail, retry_after=retry_after(last))
        return Outcome("crashed", message, detail, usage)
