import pytest
from hosts.rig import HOSTS


@pytest.fixture
def host(request, sealed, tmp_path):
    """The program that the test is parametrized with, set up on a sealed project."""
    with HOSTS[request.param](sealed.path, tmp_path / "host") as host:
        host.init()
        yield host


@pytest.fixture
def stale(sealed):
    """A file that the handoff names has changed since the seal."""
    sealed.write("templates/reminder.txt", "Pay now: {total}\n")
    sealed.git("commit", "-q", "-m", "Reword the reminder", "templates/reminder.txt")
    return sealed
