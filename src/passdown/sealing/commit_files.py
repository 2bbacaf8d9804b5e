"""Choose the files that go into a handoff's commit, and say why any other stays out."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from passdown.base.redact import find_secrets, without_tokens
from passdown.base.sizes import MEGABYTE
from passdown.base.text import printable
from passdown.contract.findings import Finding, warning
from passdown.handoff.artifacts import named_artifacts
from passdown.handoff.document import Handoff
from passdown.project import Project
from passdown.sealing.write import Sealed
from passdown.store.layout import DATA_DIR, HANDOFF_NAMES, SETTINGS
from passdown.system.files import first_bytes
from passdown.system.git import Git, literal, split_names
from passdown.verifier.state import State

_SECRET_STORE = r"""(?ix) (?: \.env(?:[._-].*)? | .*\.env | \.envrc | \.dev\.vars
    | [._]netrc | \.pgpass | \.pypirc | \.htpasswd | \.git-credentials | kubeconfig
    | id_(?:rsa|dsa|ecdsa|ed25519) | .*\.(?:pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|tfstate)
    | (?:.*[._-])? (?:secrets?|credentials?|creds|passwords?|service[_-]?account|api[_-]?keys?)
        (?: (?:[._-].*)? \.(?:json|ya?ml|toml|ini|cfg|conf|txt|csv|properties|tfvars) )?
    | \.?token(?:\.json|\.txt)? )$"""
_TEMPLATE = r"(?i)[._-](?:example|sample|template|dist|schema)(?:\.|$)"
_HOLDS_BACK = r"""(?ix) (?:\bnot|n['’]t|\bnever) (?:\ \w+){0,3}?
        \ (?:commit|check(?:ed)?\ in\b|push)
    | (?:keep|kept|leave|stays?|remains?) \b[^\n]{0,80}? \b(?:uncommitted|untracked|out\ of\ git)
    | \b(?:throwaway|local[ -]only) | \bis\ (?:\w+\ )?scratch\b"""
# A file that only these name is talked about, and is not the session's work.
_CAUTIONS = ("constraints", "risks", "failed", "unresolved", "permissions")

_MENTIONED = "the handoff only mentions it, or says to hold it back"
_TO_INCLUDE = "If it belongs in git, `git add` it and commit again; if not, add it to .gitignore."
_TO_OVERRIDE = "Keep the secret out of git. If there is none, commit the file yourself."


class Selection(NamedTuple):
    files: list[str]
    left_out: list[Finding]


def uncommitted_under(git: Git, names: Iterable[str]) -> set[str]:
    """Staged files too: a commit that a hook refused leaves them so."""
    paths = literal(*names)
    changed = git.run("ls-files", "-z", "-m", "-o", "--exclude-standard", "--", *paths)
    flags = ("--cached", "--name-only", "--no-renames", "--relative", "-z")
    return set(split_names(changed + git.run("diff", *flags, "--", *paths)))


def select_files(project: Project, git: Git, sealed: Sealed) -> Selection:
    """Changes to tracked files, passdown's own files, and new files that are the handoff's work."""
    snapshot = project.snapshot()
    own = (project.handoff_name, project.handoff_target, *HANDOFF_NAMES, SETTINGS, DATA_DIR)
    files = uncommitted_under(git, own)
    new = snapshot.untracked.intersection(sealed.artifacts)
    work = _named_as_work(project, new) if new else set()
    left_out = []
    for path in sorted((snapshot.edited | new) - files):
        if danger := secret_in(git, path):
            left_out.append(_left_out(path, danger, _TO_OVERRIDE))
        elif path in new and path not in work:
            left_out.append(_left_out(path, _MENTIONED, _TO_INCLUDE))
        else:
            files.add(path)
    return Selection(sorted(files), left_out)


def _left_out(path: str, reason: str, fix: str) -> Finding:
    found = f"one that is left out: {reason}"
    return warning("not_committed", printable(path), "a file to commit", found, fix)


def _named_as_work(project: Project, new: frozenset[str]) -> set[str]:
    handoff = State(project).history.current
    if handoff is None:
        return set()
    if handoff.is_json:
        parts = [(key, str(value)) for key, value in handoff.contract.to_json().items()]
    else:
        sections = handoff.reading.sections
        parts = [(section.concept or "", item) for section in sections for item in section.items]

    def named_in(lines: list[str]) -> set[str]:
        text = "".join(f"- {line}\n" for line in lines)
        beside = posixpath.join(posixpath.dirname(handoff.name), "excerpt.md")
        return set(named_artifacts(Handoff(text, beside), project.root, new))

    described = [text for concept, text in parts if concept not in _CAUTIONS]
    cautioned = [text for concept, text in parts if concept in _CAUTIONS]
    sentences = [part for _, text in parts for part in re.split(r"[.;]\s|', '", text)]
    held_back = [sentence for sentence in sentences if re.search(_HOLDS_BACK, sentence)]
    merely_mentioned = named_in(cautioned) - named_in(described)
    return set(new) - merely_mentioned - named_in(held_back)


def secret_in(git: Git, path: str) -> str:
    """Why committing the file would add a secret to git; blank if it would not."""
    file = git.folder / path
    if file.is_symlink() or not file.is_file():
        return ""
    name = posixpath.basename(path)
    is_store = re.match(_SECRET_STORE, name) and not re.search(_TEMPLATE, name)
    if is_store and not git.has_file("HEAD", path):
        return "it is named like a file of secrets"
    if without_tokens(path) != path and not git.has_file("HEAD", path):
        return "its name holds a secret"
    text = start_of(file)
    secrets = [secret for secret in find_secrets(text) if secret.certain]
    if not secrets:
        return ""
    committed = (git.file_at("HEAD", path) or b"").decode(errors="replace")
    known = {line.strip() for line in committed.split("\n")}
    lines = text.split("\n")
    for secret in secrets:
        if lines[secret.line - 1].strip() not in known:
            return f"line {secret.line} holds a secret ({secret.kind})"
    return ""


def start_of(file: Path) -> str:
    """Secrets are ASCII, so the encoding does not matter. A binary file reads as blank."""
    data = first_bytes(file, MEGABYTE)
    return "" if b"\0" in data else data.decode(errors="replace")
