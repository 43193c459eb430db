"""What `save` does to the file that is already there, and how it fails."""

import errno
import os
import sys
import tempfile
from pathlib import Path

import pytest
import sapwood as sw
from support import numeric_problem, run_python

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs Unix permissions and links")
needs_root = pytest.mark.skipif(
    sys.platform == "win32" or os.geteuid() != 0, reason="only root can make another user's file"
)


@pytest.fixture(scope="module")
def model():
    return sw.NaiveBayes().fit(*numeric_problem("bayes"))


@pytest.fixture
def public_folder():
    """Unlike `tmp_path`, every user can reach it and write in it."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o777)
        yield Path(name)


def test_errors_have_errno_and_filename(model, tmp_path):
    (tmp_path / "locked").write_text("old")
    (tmp_path / "locked").chmod(0o444)
    (tmp_path / "loop").symlink_to("loop")
    cases = {
        "absent/model": (FileNotFoundError, errno.ENOENT),
        "locked": (PermissionError, errno.EACCES),
        "locked/model": (NotADirectoryError, errno.ENOTDIR),
        "loop": (OSError, errno.ELOOP),
        ".": (IsADirectoryError, errno.EISDIR),
    }
    for name, (kind, number) in cases.items():
        for use in (model.save,) if name == "locked" else (model.save, sw.load):
            with pytest.raises(kind) as caught:
                use(tmp_path / name)
            assert (caught.value.errno, caught.value.filename) == (number, str(tmp_path / name))
    assert (tmp_path / "locked").read_text() == "old"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["locked", "loop"]


def test_links_are_followed_even_to_nothing(model, tmp_path):
    (tmp_path / "store").mkdir()
    (tmp_path / "store" / "latest").symlink_to("first")
    (tmp_path / "model").symlink_to("store/latest")
    for _ in range(2):
        model.save(tmp_path / "model")
        assert (tmp_path / "model").is_symlink() and (tmp_path / "store" / "latest").is_symlink()
        assert sw.load(tmp_path / "store" / "first").summary() == model.summary()


@needs_root
@pytest.mark.parametrize("user", [0, 4000])
def test_another_users_file_keeps_its_owner_and_mode(user, public_folder):
    path = public_folder / "model"
    path.write_bytes(bytes(100_000))
    os.chown(path, 1234, 5678)
    path.chmod(0o666)
    run_python(f"""
        import os, sapwood as sw
        model = sw.NaiveBayes().fit([[0.0], [1.0], [3.0], [5.0]], [0, 0, 1, 1])
        os.setuid({user})
        model.save({str(path)!r})
    """)
    status = path.stat()
    assert (status.st_uid, status.st_gid, status.st_mode & 0o777) == (1234, 5678, 0o666)
    assert sw.load(path).predict([[4.0]]) == [1] and list(public_folder.iterdir()) == [path]


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on the address space")
def test_with_little_memory_save_streams_and_pickling_raises(tmp_path):
    code = f"""
        import pickle, resource, numpy as np, sapwood as sw
        X = np.random.default_rng(0).random((60_000, 100))
        model = sw.KNeighborsRegressor(algorithm="brute", n_jobs=1).fit(X, X[:, 0])
        before, path = model.predict(X[:3]), {str(tmp_path / "model")!r}
        # Starts the threads that saving uses, which need address space of their own.
        sw.LinearRegression().fit(X[:9, :1], X[:9, 0]).save(path)
        used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        hard = resource.getrlimit(resource.RLIMIT_AS)[1]
        resource.setrlimit(resource.RLIMIT_AS, (used + X.nbytes // 2, hard))
        model.save(path)
        for action in (lambda: pickle.dumps(model), lambda: sw.load(path)):
            try:
                action()
                print("ran")
            except MemoryError:
                print("refused")
        resource.setrlimit(resource.RLIMIT_AS, (hard, hard))
        print(all((m.predict(X[:3]) == before).all() for m in (model, sw.load(path))))
    """
    # One arena, so that no address space is held in reserve for other threads.
    assert run_python(code, MALLOC_ARENA_MAX="1").split() == ["refused", "refused", "True"]
