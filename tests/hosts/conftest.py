import pytest
from hosts.rig import HOSTS


@pytest.fixture
def host(request, sealed, tmp_path):
    """The program that the test is parametrized with, set up on a sealed project."""
    with HOSTS[request.param](sealed.path, tmp_path / "host") as host:
        host.init()
        yield host


@pytest.fixture
def stale(host, stale):
    """The handoff names the changed file only in passing, which stops under the released policy."""
    host.use_released_policy()
    return stale
