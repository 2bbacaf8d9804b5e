"""Run any host from its driver: start the program, follow its events, and end it at a limit."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from passdown.agents.protocol import Ending, Outcome, Request
from passdown.agents.provider_errors import ending_for, retry_after
from passdown.base.errors import PassdownError
from passdown.base.text import one_line
from passdown.hosts.driver import Launch, Start, Stream, is_id, variable
from passdown.hosts.table import HOSTS
from passdown.hosts.values import storable
from passdown.install.program import installed_program
from passdown.system.processes import MARK_VARIABLE, Ran, run_process

_DETAIL = 600


class HostAgent:
    """A host's own program, which has the host's name."""

    guarded = True

    def __init__(self, name: str, model: str = "") -> None:
        self.name = name
        self.model = model
        self._version = ""

    def run(self, request: Request) -> Outcome:
        program = shutil.which(self.name, path=variable(request, "PATH") or None)
        if program is None:
            return Outcome("unavailable", detail=f"`{self.name}` is not on PATH")
        program = os.path.abspath(program)
        try:
            with tempfile.TemporaryDirectory(
                prefix="passdown-", ignore_cleanup_errors=True
            ) as scratch:
                driver = HOSTS[self.name].load("driver")
                inside = _confined(request, [Path(scratch), *driver.state(request)])
                version = partial(self._ask_version, request, [*inside, program])
                start = Start(request, self.model, Path(scratch), installed_program(), version)
                launch: Launch = driver.prepare(start)
                launch.stream.model = self.model
                return _follow(launch.stream, [*inside, program, *launch.arguments], launch.env)
        except (OSError, PassdownError) as error:
            return Outcome("unavailable", detail=str(error))

    def _ask_version(self, request: Request, program: Sequence[str]) -> str:
        if not self._version:
            command = [*program, "--version"]
            ran = run_process(
                command, request.workspace, 60, env=request.env, cancel=request.cancel
            )
            found = re.search(r"\d+\.\d+\S*", ran.stdout)
            self._version = found[0] if found else ""
        return self._version


def _confined(request: Request, state: Sequence[Path]) -> Sequence[str]:
    for path in state if request.sandbox else ():
        if not path.suffix:  # inside, it could not make its own folder
            path.mkdir(parents=True, exist_ok=True)
    return request.inside(state)


def _ending(stream: Stream, ran: Ran) -> tuple[Ending, str]:
    if stream.ending and (stream.ending != "finished" or not ran.code):
        return stream.ending, ""
    if stream.cut:
        return stream.cut, ""
    if ran.timed_out:
        return "timed out", f"still running after {stream.request.timeout:g} s"
    said = stream.error or f"exit {ran.code}: {ran.stderr.strip()[-_DETAIL:]}".rstrip(": ")
    # Once it is at work, its stderr may be about the user's own code.
    if stream.error or not stream.usage.turns:
        if known := ending_for(said, stream.status):
            return known, said
        if stream.gave_up:
            return "interrupted", said
        if not stream.usage.turns and (ran.code or 0) >= 0:
            return "unavailable", said
    return "crashed", said


def _follow(stream: Stream, command: Sequence[str], env: Mapping[str, str]) -> Outcome:
    request = stream.request
    # Hosts start commands outside their own process group, so only a mark finds them all.
    mark = {MARK_VARIABLE: os.environ.get(MARK_VARIABLE, "agent")}
    ran = run_process(
        command,
        request.workspace,
        request.timeout,
        env={**mark, **request.env, **env},
        stdin=request.prompt,
        cancel=request.cancel,
        on_line=stream.on_line,
        enough=stream.enough,
    )
    stream.enough()
    stream.exited(ran.code or 0)
    ending, detail = _ending(stream, ran)
    return Outcome(
        ending,
        storable(stream.message.strip()) if ending == "finished" else "",
        one_line(storable(detail), _DETAIL),
        stream.usage,
        stream.conversation if is_id(stream.conversation) else "",
        max(stream.wait, retry_after(detail)) if ending == "interrupted" else 0,
        storable(stream.version),
        storable(stream.model),
    )
