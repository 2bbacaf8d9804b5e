"""The answer to `doctor`'s sample event. It opens no session, and writes nothing."""

from __future__ import annotations

from passdown.base.version import __version__
from passdown.store import fast_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from passdown.hosts.events import Payload


def answer(payload: Payload) -> str:
    fault = ""
    if payload.get("thorough"):
        try:
            _load_what_sessions_need()
        except Exception as error:  # a damaged installation can fail in any way at all
            fault = f"{type(error).__name__}: {error}"
    return fast_json.dumps({"passdown": __version__, "fault": fault}) + "\n"


def _load_what_sessions_need() -> None:
    from importlib import import_module

    from passdown.guard.shell import syntax

    for module in ("hooks.lifecycle", "briefing.compose", "sealing.winddown", "guard.shell.walk"):
        import_module(f"passdown.{module}")
    syntax.parse(b"true")  # which loads the compiled grammar
