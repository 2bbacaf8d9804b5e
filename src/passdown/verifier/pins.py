"""Check the `toolConfig` and `projectState` that an author filled in."""

from __future__ import annotations

import re
from collections.abc import Mapping

from passdown.contract.fields import Contract, ProjectState, ToolConfig
from passdown.contract.findings import Finding, stop, warning
from passdown.project import Project
from passdown.system.revision import ALGORITHM, Snapshot, digest
from passdown.tools.fingerprints import Fingerprint, as_tool_config

_CONTENT_KINDS = ("", "commit", "hash", "commit-or-hash", "git", "git-commit", "content")


def tool_pin(contract: Contract) -> ToolConfig | None:
    pin = contract.tool_config
    return pin if isinstance(pin, ToolConfig) and (pin.name or pin.version) else None


def state_pin(contract: Contract) -> ProjectState | None:
    pin = contract.project_state
    return pin if isinstance(pin, ProjectState) and pin.value.strip() else None


def _unchecked(subject: str, pinned: str, fix: str) -> Finding:
    return warning("pin_unchecked", subject, pinned, "nothing here that can check it", fix)


def check_tool_pin(contract: Contract, tools: Mapping[str, Fingerprint]) -> list[Finding]:
    pin = tool_pin(contract)
    if pin is None:
        return []
    whole = as_tool_config(tools)
    if pin.name in tools:
        found = tools[pin.name].error or tools[pin.name].label
    elif pin.name == whole.name or (tools and not pin.name):
        found = whole.version
    else:
        fix = f"Declare [tools.{pin.name or 'NAME'}] in passdown.toml to have it checked."
        return [_unchecked("toolConfig", f"{pin.name} {pin.version}".strip(), fix)]
    if pin.version in ("", found):
        return []
    pinned = [tools[pin.name]] if pin.name in tools else tools.values()
    if any(tool.unreachable and not tool.version and tool.schemas is None for tool in pinned):
        return [_unchecked("toolConfig", f"{pin.name} {pin.version}", "Repair the MCP server.")]
    return [stop("tool_drift", "tool_pin", f"toolConfig {pin.name}".strip(), pin.version, found)]


def pinned_content(project: Project, contract: Contract) -> str:
    """The content revision that a pinned commit stands for; blank if it names no commit here."""
    pin = state_pin(contract)
    if pin is None or project.git is None or pin.kind.lower() not in _CONTENT_KINDS:
        return ""
    commit = project.git.commit_id(pin.value.strip()) if pin.value.isprintable() else None
    files = project.files_at(commit) if commit else None
    return "" if files is None else digest(files)


def check_state_pin(
    project: Project, contract: Contract, snapshot: Snapshot, external: str, sealed_pin: str
) -> list[Finding]:
    """`sealed_pin` is what the pinned commit held at the seal, for a clone that lacks it."""
    pin = state_pin(contract)
    if pin is None or pin.value.strip() == external:
        return []
    value = pin.value.strip()
    content = (
        value if value.startswith(ALGORITHM) else pinned_content(project, contract) or sealed_pin
    )
    if content:
        same = content in (snapshot.revision, digest(snapshot.files))
        found = f"other content ({snapshot.revision})"
        return [] if same else [stop("stale_state", "state_pin", "projectState", value, found)]
    if external:
        return [stop("stale_state", "state_pin", "projectState", value, external)]
    names_commit = pin.kind.lower() in _CONTENT_KINDS and re.fullmatch(r"[0-9a-f]{6,64}", value)
    if names_commit and project.git and not project.git.is_shallow():
        found = "no such commit in this repository"
        return [stop("stale_state", "state_pin", "projectState", value, found)]
    fix = "Set `revision` in passdown.toml to a command that prints it, or fetch that commit."
    return [_unchecked("projectState", f"{pin.kind} {value}".strip(), fix)]
