"""A full disk ends a command with a message, and loses nothing that was finished. The disks are small mounts."""

import contextlib
import errno
import os
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path

import psycopg
import pytest
from optuna.trial import TrialState

import automl
from automl.errors import DiskFull
from automl.store.records import Record
from automl.store.work.leases import Model, claim
from automl.store.work.presence import Presence
from tests.contents import photographs
from tests.migrations.old import version_1_database, versions, write_something
from tests.store.studies import complete, create, proposal, result_of
from tests.support import assert_whole, customers, opened, run

LARGE = os.urandom(2**21)


@pytest.fixture
def disk():
    folder = Path(tempfile.mkdtemp(prefix="automl-disk-"))  # where the server's user can reach it
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=40m", "none", folder], capture_output=True).returncode:
        folder.rmdir()
        pytest.skip("only root can mount a small disk")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)
    folder.rmdir()


@pytest.fixture(params=["sqlite", "postgres"])
def storage(request, disk):
    if request.param == "sqlite":
        yield f"sqlite:///{disk}/studies.db"
        return
    server, name = request.getfixturevalue("postgres"), f"disk_{uuid.uuid4().hex}"
    (disk / name).mkdir()
    shutil.chown(disk / name, server.folder.owner())
    with psycopg.connect(server.url, autocommit=True) as connection:
        connection.execute(f"CREATE TABLESPACE {name} LOCATION '{disk / name}'")
        yield (url := server.new_database(f"TABLESPACE {name}"))
        connection.execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")
        connection.execute(f"DROP TABLESPACE {name}")


@contextlib.contextmanager
def full(disk, room=0):
    with (disk / "filler").open("wb", buffering=0) as file:
        with pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):
            while True:
                file.write(bytes(2**20))
        file.truncate(file.tell() - room)
    yield
    (disk / "filler").unlink()


def test_a_checkpoint_a_model_and_a_final_model_that_do_not_fit_leave_those_before_them(disk, storage):
    complete(presence := Presence(study := create(storage)), 1.0)
    study.save_result(result_of(0, 1))
    lease = claim(presence, 2, proposal(1), 1)
    lease.save_checkpoint(b"halfway")
    writes = [
        lambda: lease.save_checkpoint(LARGE),
        lambda: lease.finish(TrialState.COMPLETE, 0.5, Record(), Model(0.5, 1, LARGE, b"validation")),
        lambda: study.save_result(result_of(0, 2), {0: LARGE}),
    ]
    with full(disk):
        for write in writes:
            with pytest.raises(DiskFull, match="free some space"):
                write()
        assert (lease.checkpoint(), study.artifact("model", 0), study.result()) == (
            b"halfway",
            b"model",
            result_of(0, 1),
        )
    for write in writes:
        write()
    assert_whole("s", storage, 2)


def test_an_upgrade_that_does_not_fit_leaves_the_old_version_whole(disk, storage, tmp_path):
    before = automl.open_study("finished", version_1_database(storage, tmp_path)).trials()
    with full(disk), pytest.raises(DiskFull):
        write_something(storage)
    assert versions(storage) == ([1], {1})
    write_something(storage)
    assert automl.open_study("finished", storage).trials().equals(before)


@pytest.mark.parametrize("place", ["the storage", "the folder for temporary files"])
def test_a_command_says_that_the_disk_is_full_and_later_goes_on_with_the_same_trial(disk, place, tmp_path):
    customers().to_csv(tmp_path / "t.csv", index=False)
    (tmp_path / "s.toml").write_text('data = "t.csv"\ntarget = "churn"\nspace = {depth = 2, width = 256, epochs = 2}')
    storage = f"sqlite:///{disk if place == 'the storage' else tmp_path}/studies.db"
    words, environment = ("optimize", "--study", "s.toml", "--storage", storage), {"TMPDIR": str(disk)}
    automl.optimize(tmp_path / "s.toml", trials=1, storage=storage)
    with full(disk, room=2**19):
        message = run(tmp_path, *words, "--trials", 2, env=environment if "temp" in place else {}, status=1).stderr
    assert f"The disk of {place}" in message and "Traceback" not in message
    with opened("s", storage) as study:
        assert [trial.state for trial in study.trials()] == [TrialState.COMPLETE, TrialState.WAITING]
        assert study.result().complete_trials == 1
    run(tmp_path, *words, "--trials", 2, env=environment)
    assert_whole("s", storage, 2)


def test_images_that_do_not_fit_into_the_cache_end_in_a_message(disk, tmp_path):
    words = ("--data", photographs(tmp_path / "photographs"), "--model", "conv", "--image-size", 256, "--dry-run")
    with full(disk, room=2**19):
        ended = run(tmp_path, "optimize", "--study", "s", *words, env={"AUTOML_CACHE": str(disk)}, status=1)
    assert "The disk is full" in ended.stderr
