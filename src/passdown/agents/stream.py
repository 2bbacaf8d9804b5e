"""Run any host from its driver: start the program, follow its events, and end it at a limit.

The hooks are given for that launch alone, by a flag, a variable or a temporary home. A host is left
about two retries of its own; after that the harness waits. A conversation that it cannot resume
starts afresh from the briefing.
"""

from __future__ import annotations

import os
import re
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from passdown.agents.permissions import Permissions
from passdown.agents.protocol import Ending, Outcome, Request
from passdown.agents.provider_errors import ending_for, retry_after
from passdown.base.errors import PassdownError
from passdown.base.text import one_line
from passdown.hosts.driver import Launch, Start, Stream, is_id, variable
from passdown.hosts.table import HOSTS
from passdown.hosts.values import storable
from passdown.install.program import installed_program
from passdown.store.layout import BASELINE_VARIABLE
from passdown.system.processes import MARK_VARIABLE, Cancelled, Ran, run_process
from passdown.system.shims import past_shim, require_intact

_DETAIL = 600


class HostAgent:
    """A host's own program, which has the host's name."""

    guarded = True

    def __init__(self, name: str, model: str = "") -> None:
        self.name = name
        self.model = model
        self._version = ""

    def run(self, request: Request) -> Outcome:
        found = shutil.which(self.name, path=variable(request, "PATH") or None)
        if found is None:
            return Outcome("unavailable", detail=f"`{self.name}` is not on PATH")
        try:
            program = past_shim(Path(os.path.abspath(found)))
            with tempfile.TemporaryDirectory(
                prefix="passdown-", ignore_cleanup_errors=True
            ) as scratch:
                driver = HOSTS[self.name].load("driver")
                inside = _confined(request, [Path(scratch), *driver.state(request)])
                version = partial(self._ask_version, request, [*inside, *program])
                passdown, guard = installed_program(), Permissions(request)
                start = Start(request, self.model, Path(scratch), passdown, version, guard)
                launch: Launch = driver.prepare(start)
                launch.stream.model = self.model or launch.stream.model
                command = [*program, *launch.arguments]
                require_intact(command)
                return follow(launch.stream, command, launch.env, inside)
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
    if not request.sandbox:
        return ()
    for path in state:
        if not path.suffix:  # inside, it could not make its own folder
            path.mkdir(parents=True, exist_ok=True)
    return request.inside(state)


def _ending(stream: Stream, ran: Ran) -> tuple[Ending, str]:
    if stream.ending in ("unavailable", "crashed"):
        return stream.ending, stream.error
    overruled = stream.ending == "finished" and ran.code and stream.exit_code_counts
    if stream.ending and not overruled:
        return stream.ending, ""
    if stream.cut:
        return stream.cut, ""
    last_words = ran.stderr.strip()[-_DETAIL:]
    if stream.unready and not stream.error:
        how = "it was still running" if ran.code is None else f"exit {ran.code}"
        said = f"{stream.unready}; {how}: {last_words[-_DETAIL // 2 :]}".rstrip(": ")
        return "unavailable", said
    if ran.timed_out:
        return "timed out", f"still running after {stream.request.timeout:g} s"
    said = stream.error or f"exit {ran.code}: {last_words}".rstrip(": ")
    # Once it is at work, its stderr may be about the user's own code.
    if stream.error or not stream.usage.turns:
        if known := ending_for(said, stream.status):
            return known, said
        if stream.gave_up:
            return "interrupted", said
        if not stream.usage.turns and (ran.code or 0) >= 0:
            return "unavailable", said
    return "crashed", said


def follow(
    stream: Stream, command: str | Sequence[str], env: Mapping[str, str], inside: Sequence[str]
) -> Outcome:
    request = stream.request
    # Hosts start commands outside their own process group, so only a mark finds them all.
    mark = {MARK_VARIABLE: os.environ.get(MARK_VARIABLE, "agent")}
    baseline = "" if request.hooks else os.path.realpath(request.workspace)
    try:
        ran = run_process(
            command,
            request.workspace,
            request.timeout,
            env={**mark, **request.env, **env, BASELINE_VARIABLE: baseline},
            stdin=stream.stdin(),
            cancel=request.cancel,
            on_line=stream.on_line,
            enough=stream.enough,
            inside=inside,
        )
        # An agent whose request was declined for that reason may have ended by itself.
        if request.cancel and request.cancel.is_set():
            raise Cancelled
    finally:
        stream.close()
        stream.enough()  # so that a cancelled session's usage is reported too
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
