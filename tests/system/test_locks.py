from concurrent.futures import ThreadPoolExecutor

import pytest
from filelock import FileLock, Timeout

from passdown import PassdownError
from passdown.system.locks import locked


def take(path):
    with locked(path, 0.02):
        pass


@pytest.mark.parametrize("exists", [True, False])
def test_a_lock_keeps_out_other_threads_and_earlier_releases_but_not_its_holder(tmp_path, exists):
    path = tmp_path / "lock"
    if exists:
        path.touch()
    with ThreadPoolExecutor(1) as other:
        with locked(path, 1):
            take(path)
            with pytest.raises(PassdownError, match="has held"):
                other.submit(take, path).result()
            with pytest.raises(Timeout):
                FileLock(path).acquire(timeout=0)
        other.submit(take, path).result()


def test_a_lock_is_freed_by_an_error_and_respects_an_earlier_release(tmp_path):
    path = tmp_path / "lock"
    path.touch()
    with pytest.raises(OSError, match="full"), locked(path, 1):
        raise OSError("full")
    with FileLock(path, timeout=0), pytest.raises(PassdownError, match="has held"):
        take(path)
