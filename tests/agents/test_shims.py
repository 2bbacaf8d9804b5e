"""A host that npm installed on Windows is started without cmd.exe."""

import os

import pytest

from passdown.agents.choose import choose_agent
from passdown.agents.protocol import Request
from passdown.system.shims import past_shim

NPM = '@ECHO off\r\nIF EXIST "%dp0%\\node.exe" (\r\n)\r\n"%_prog%"  "%dp0%\\lib\\{}" %*\r\n'
PNPM = '@IF EXIST "%~dp0\\node.exe" (\r\n  "%~dp0\\node.exe"  "%~dp0\\lib\\{}" %*\r\n)\r\n'


@pytest.mark.parametrize("text", [NPM, PNPM], ids=["npm", "pnpm"])
@pytest.mark.parametrize(
    ("target", "expected"), [("a.js", ["node.exe", "lib/a.js"]), ("a.exe", ["lib/a.exe"])]
)
def test_a_batch_file_gives_way_to_what_it_starts(tmp_path, text, target, expected):
    (tmp_path / "lib").mkdir()
    for name in expected:
        (tmp_path / name).touch()
    (tmp_path / "a.CMD").write_text(text.format(target))
    assert past_shim(tmp_path / "a.CMD") == [str(tmp_path / name) for name in expected]


@pytest.mark.skipif(os.name == "nt", reason="the fake program is a script")
def test_hooks_are_never_sent_through_an_unknown_batch_file(tmp_path, monkeypatch):
    batch = tmp_path / "codex.cmd"
    batch.write_text("#!/bin/sh\necho 1.2.3\n")
    batch.chmod(0o755)
    monkeypatch.setattr("shutil.which", lambda *_, **__: str(batch))
    outcome = choose_agent("codex").run(Request("Do it.", tmp_path, 60))
    assert outcome.ending == "unavailable" and "is a batch file" in outcome.detail
