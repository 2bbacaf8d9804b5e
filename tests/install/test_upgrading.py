"""The settings that `init` writes, and what `doctor` says of an older setup."""

import json
import re

import pytest
from compat.frozen import thaw
from compat.story import stage

from passdown.install.first_settings import ADVISED_POLICY
from passdown.settings import load_settings

UPGRADE = "every clone must upgrade"


def advice(repo):
    return {item["subject"]: item["fix"] for item in repo.json("doctor")["advice"]}


def test_init_says_once_what_it_chose_and_set_up(repo):
    first, second = (repo.run("init", "--host", "claude").stdout for _ in range(2))
    for news in ('stale = "declared" and winddown = "due"', UPGRADE, "merge driver"):
        assert news in first and news not in second
    assert advice(repo) == {}


@pytest.mark.parametrize("flags", [[], ["--team", "--watch-mcp"]])
def test_the_commented_examples_can_be_switched_on(repo, flags):
    repo.write(".mcp.json", json.dumps({"mcpServers": {"mail": {"command": "mail-server"}}}))
    repo.run("init", "--host", "claude", *flags)
    repo.write("passdown.toml", re.sub(r"(?m)^# (?=\[|\w+ = )", "", repo.read("passdown.toml")))
    settings = load_settings(repo.path)
    assert {key: getattr(settings.policy, key) for key in ADVISED_POLICY} == ADVISED_POLICY
    assert settings.goal and settings.constraints and settings.permissions.deny
    assert not settings.policy.trail
    assert settings.handoff == ("handoffs/{branch}.md" if flags else "")
    assert set(settings.tools) == ({"files", "mail"} if flags else {"files"})


@pytest.mark.parametrize(
    ("text", "suggested"),
    [
        ('goal = "Ship"\n', ["stale", "winddown"]),
        ('[Policy]\nSTALE = "artifacts"\n', ["winddown"]),
        ('policy = {stale = "any", winddown = "session"}\n', []),
    ],
)
def test_doctor_suggests_only_what_nobody_chose(repo, text, suggested):
    repo.write("passdown.toml", text)
    repo.run("init", "--host", "claude")
    assert repo.read("passdown.toml") == text
    page = repo.run("doctor", code=0).stdout
    assert re.findall(r'(\w+) = "', page) == suggested
    assert (UPGRADE in page) == bool(suggested)


def test_doctor_notices_the_first_releases_texts_until_init_updates_them():
    with stage() as folder:
        repo = thaw("0.1.0", "shared-hooks", folder)
        repo.write(".gemini/commands/winddown.toml", 'prompt = "My own"\n')
        found = advice(repo)
        assert set(found) == {"settings", "claude", "codex", "opencode", "AGENTS.md"}
        del found["settings"]
        for fix in found.values():
            repo.run(*re.search(r"`passdown (.+?)`", fix)[1].split())
        assert set(advice(repo)) == {"settings"}
