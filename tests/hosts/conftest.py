import pytest
from hosts.rig import HOSTS


@pytest.fixture
def host(request, sealed, tmp_path):
    """The program that the test is parametrized with, set up on a sealed project."""
    with HOSTS[request.param](sealed.path, tmp_path / "host") as host:
        host.init()
        yield host
