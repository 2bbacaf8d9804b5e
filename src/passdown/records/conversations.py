"""This project's conversations, read from the hosts' own records, turn by turn."""

from __future__ import annotations

import contextlib
import heapq
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from passdown.hosts.conversation import Conversation, Kind, Remark
from passdown.hosts.table import HOSTS
from passdown.hosts.values import storable
from passdown.store.layout import find_root


@dataclass
class Exchange:
    """One request, and all that followed it."""

    request: str
    began: float
    ended: float
    ending: Kind = "asked"  # its last remark
    words: str = ""  # the agent's last
    written: set[str] = field(default_factory=set)  # absolute paths
    commands: dict[str, str] = field(default_factory=dict)  # how each last failed, or blank
    ran: bool = False  # something that may have written any file
    worked: bool = False  # the agent said or did anything

    def add(self, remark: Remark, folder: str) -> None:
        self.ended = remark.time
        self.ending = remark.kind
        if remark.kind not in ("failed", "interrupted"):
            self.worked = True
        if remark.kind in ("said", "answered"):
            self.words = remark.text.strip() or self.words
        elif remark.kind == "wrote" and "\0" not in remark.text:
            self.written.add(os.path.realpath(os.path.join(folder, remark.text)))
        elif remark.kind == "ran":
            self.ran = True
            self.commands[remark.text] = remark.failure


@dataclass
class PastSession:
    host: str
    conversation: Conversation
    exchanges: list[Exchange] = field(default_factory=list)
    branch: str = ""  # where the host names one
    is_cut: bool = False  # only the end of a database's rows was read

    @property
    def ended(self) -> float:
        return self.exchanges[-1].ended

    @property
    def ending(self) -> Kind:
        return self.exchanges[-1].ending

    @property
    def worked(self) -> bool:
        return any(exchange.worked for exchange in self.exchanges)


def conversations_in(root: Path) -> Iterator[tuple[str, Conversation]]:
    """Each with its host, the last to be written first."""
    found = [_of_host(host, root) for host in HOSTS]
    return heapq.merge(*found, key=lambda pair: -pair[1].modified)


def _of_host(host: str, root: Path) -> Iterator[tuple[str, Conversation]]:
    with contextlib.suppress(OSError):  # one host's trouble must not hide the others
        for conversation in HOSTS[host].load("conversation").find(root):
            if _is_in_project(conversation.folder, root):
                yield host, conversation._replace(id=storable(conversation.id))


def _is_in_project(folder: str, root: Path) -> bool:
    """A repository or worktree that lies inside the project is another project."""
    return os.path.isabs(folder) and os.path.isdir(folder) and find_root(folder) == str(root)


def read_session(host: str, conversation: Conversation) -> PastSession:
    session = PastSession(host, conversation)
    exchanges = session.exchanges
    latest = time.time()
    with contextlib.suppress(OSError):
        for remark in conversation.remarks():
            if remark.kind == "cut":
                session.is_cut = True
                continue
            when = remark.time
            if not 0 < when <= latest:
                when = exchanges[-1].ended if exchanges else min(conversation.modified, latest)
            remark = remark._replace(time=when, text=storable(remark.text))
            session.branch = remark.branch or session.branch
            if remark.kind == "asked":
                exchanges.append(Exchange(remark.text, when, when))
                continue
            if not exchanges:  # the request lies before the part that was read
                exchanges.append(Exchange("", when, when))
            finished = exchanges[-1].ending == "answered"
            if not (finished and remark.kind == "failed"):  # then the error is a command's own
                exchanges[-1].add(remark, conversation.folder)
    return session
