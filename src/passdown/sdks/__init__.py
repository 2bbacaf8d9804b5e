"""Adapters for agent frameworks, and a guard for plain functions. No framework is imported here."""

from passdown.sdks.actions import network, reads, runs, writes
from passdown.sdks.functions import Passdown, guarded
from passdown.sdks.run import Run

__all__ = ["Passdown", "Run", "guarded", "network", "reads", "runs", "writes"]
