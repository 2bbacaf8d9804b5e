"""Fingerprint the declared tools, and compare them with the seal."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

import msgspec
from msgspec import Struct

from passdown.base.errors import PassdownError
from passdown.base.sizes import MEGABYTE
from passdown.base.text import one_line
from passdown.contract.fields import ToolConfig
from passdown.contract.findings import Finding, moved, stop, warning
from passdown.settings import Tool
from passdown.system.files import parse_json, read_text

PROBE_TIMEOUT = 20
MANIFEST_LIMIT = 10 * MEGABYTE


class Fingerprint(Struct, frozen=True, omit_defaults=True):
    version: str = ""
    schemas: dict[str, dict[str, str]] | None = None
    error: str = ""  # why the tool could not be read; never sealed
    unreachable: str = ""  # why its server gave no list, so that `schemas` are the sealed ones
    cached: str = ""  # when that list or failure was seen, if not just now

    @property
    def to_seal(self) -> "Fingerprint":
        return Fingerprint(self.version, self.schemas)

    @property
    def label(self) -> str:
        schemas = msgspec.json.encode(self.schemas, order="sorted")
        return self.version or f"schema-{hashlib.sha256(schemas).hexdigest()[:8]}"


def printed_by(command: str, root: Path) -> str:
    """What a `version` or `revision` command prints, on one line."""
    from passdown.base.redact import redact
    from passdown.system.processes import run_process

    ran = run_process(command, root, PROBE_TIMEOUT)
    # Some programs print their version to stderr.
    said = ran.stdout if ran.stdout.strip() else ran.stderr
    said = said.replace("\0", "").removeprefix("\ufeff").rstrip("\x1a")
    line = " ".join(redact(said)[0].split())
    if ran.code is None:
        raise PassdownError(f"`{command}` did not finish in {PROBE_TIMEOUT} seconds")
    if ran.code or not line:
        raise PassdownError(f"`{command}` exited {ran.code}: {one_line(line) or 'no output'}")
    if len(line) <= 120:
        return line
    return f"{line[:100]}… {hashlib.sha256(line.encode()).hexdigest()[:12]}"


def fingerprint_manifest(manifest: object, name: str = "The tool list") -> Fingerprint:
    from passdown.tools.schema import normalise

    try:
        schemas = normalise(manifest)
    except ValueError as error:
        raise PassdownError(f"{name} does not describe tools: {error}") from None
    version = manifest.get("version") if isinstance(manifest, dict) else None
    return Fingerprint(str(version) if isinstance(version, str | int | float) else "", schemas)


def _fingerprint(tool: Tool, root: Path) -> Fingerprint:
    try:
        found = Fingerprint()
        if tool.manifest:
            text = read_text(root / tool.manifest, MANIFEST_LIMIT).text
            found = fingerprint_manifest(parse_json(text, tool.manifest), tool.manifest)
        if tool.version:
            found = Fingerprint(printed_by(tool.version, root), found.schemas)
    except PassdownError as error:
        return Fingerprint(error=error.message.rstrip("."))
    return found


def fingerprint_tools(
    tools: Mapping[str, Tool],
    root: Path,
    sealed: Mapping[str, Fingerprint],
    *,
    afresh: bool = False,
    remember: bool = False,
) -> dict[str, Fingerprint]:
    """`afresh` passes over the cache of MCP servers' lists, and only `remember` writes to it."""

    def read(name: str) -> Fingerprint:
        tool = tools[name]
        found = _fingerprint(tool, root)
        if found.error or not tool.mcp:
            return found
        from passdown.tools.mcp_listing import list_server

        last = sealed.get(name, Fingerprint()).schemas
        live = list_server(name, tool, root, last, afresh=afresh, remember=remember)
        schemas = last if live.error else live.schemas
        return Fingerprint(found.version, schemas, unreachable=live.error, cached=live.cached)

    if len(tools) < 2:
        return {name: read(name) for name in tools}
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(8) as pool:
        return dict(zip(tools, pool.map(read, tools), strict=True))


def as_tool_config(tools: Mapping[str, Fingerprint], mode: str = "") -> ToolConfig:
    """Any number of tools, in the contract's one name and one version."""
    names = sorted(tools)
    versions = ", ".join(tools[name].label for name in names)
    return ToolConfig(", ".join(names) or "none", versions or "none", mode)


def compare_tools(
    sealed: Mapping[str, Fingerprint], current: Mapping[str, Fingerprint]
) -> list[Finding]:
    findings = []
    for name in sorted(sealed.keys() | current.keys()):
        subject = f"tool {name}"
        before, after = sealed.get(name), current.get(name)
        if after is None:
            findings.append(moved("tool_undeclared", subject, "a declared tool", "none declared"))
        elif after.error:
            fix = f"Repair [tools.{name}] or the tool itself, or a person runs `passdown accept`."
            finding = stop(
                "tool_drift", "tool_unreadable", subject, "a readable tool", after.error, fix
            )
            if before is None:  # nothing was sealed, so nothing has drifted
                finding = msgspec.structs.replace(finding, level="warning", cause=None)
            findings.append(finding)
        elif before is None:
            findings.append(moved("tool_declared", subject, "no such tool", after.label))
        else:
            findings += _compare_tool(name, before, after)
    return findings + server_findings(current)


def server_findings(tools: Mapping[str, Fingerprint]) -> list[Finding]:
    """Which MCP servers were not seen just now."""
    findings = []
    afresh = "`passdown standup --strict` asks the server afresh."
    for name, tool in tools.items():
        if tool.unreachable:
            seen = f" (as of {tool.cached}, from the cache)" if tool.cached else ""
            found = f"none{seen}: {tool.unreachable}"
            fix = f"Any sealed schemas are kept, unchecked. Try its command by hand; {afresh}"
            facts = (f"tool {name}", "a list of its tools", found, fix)
            findings.append(warning("tool_unreachable", *facts))
        elif tool.cached:
            found = f"one cached at {tool.cached}"
            findings.append(Finding("tool_cached", f"tool {name}", "a live list", found, afresh))
    return findings


def _compare_tool(name: str, before: Fingerprint, after: Fingerprint) -> list[Finding]:
    findings = []
    if before.version and after.version and before.version != after.version:
        findings.append(
            stop("tool_drift", "tool_version", f"tool {name}", before.version, after.version)
        )
    if before.schemas is None or after.schemas is None or before.schemas == after.schemas:
        return findings
    from passdown.tools.schema_diff import compare

    for change in compare(before.schemas, after.schemas):
        facts = (f"tool {name}: {change.subject}", change.expected, change.found)
        if change.breaking:
            finding = stop("tool_drift", "tool_schema", *facts)
        else:
            finding = moved("tool_schema_grew", *facts)
        findings.append(msgspec.structs.replace(finding, tool=name))
    return findings
