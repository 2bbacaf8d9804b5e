import os

import pytest
from hypothesis import HealthCheck, settings
from support.repo import Repo

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=60,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def scratch_home(tmp_path_factory, monkeypatch):
    """No test sees the real home, git settings, agent settings or API keys."""
    home = tmp_path_factory.mktemp("home")
    private = (
        "GIT_",
        "GITHUB_",
        "CI_",
        "PASSDOWN_",
        "CLAUDE",
        "CODEX",
        "GEMINI",
        "OPENCODE",
        "COPILOT",
        "VSCODE_",
        "PI_",
        "QWEN",
        "XDG_",
        "AI_AGENT",
    )
    for name in list(os.environ):
        if name.startswith((*private, "ANTHROPIC", "OPENAI")) and name != "PASSDOWN_TEST_HOSTS":
            monkeypatch.delenv(name)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(home))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)  # each child would compile anew
    (home / ".gitconfig").write_text("[user]\nname = test\nemail = test@example.invalid\n")
    return home


@pytest.fixture
def repo(tmp_path):
    return Repo.create(tmp_path / "project")


@pytest.fixture
def sealed(repo):
    repo.seal()
    repo.commit("Hand off")
    return repo


@pytest.fixture
def stale(sealed):
    """A file that the handoff names has changed since the seal."""
    sealed.write("templates/reminder.txt", "Pay now: {total}\n")
    sealed.git("commit", "-q", "-m", "Reword the reminder", "templates/reminder.txt")
    return sealed
