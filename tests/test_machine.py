"""What a machine can hold, and how arrays reach its workers."""

import io
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import automl
from automl import machine
from automl.data.read.cache import cache_folder, mapped
from automl.workers import transfer
from tests.support import customers, started, wait_for


@pytest.mark.parametrize(
    ("memberships", "files"),
    [
        ("0::/job/step", {"job/cpu.max": "100000 100000", "job/step/cpu.max": "max 100000", "job/memory.max": "4096"}),
        (
            "4:cpu,cpuacct:/docker/abc\n9:memory:/docker/abc\n0::/",
            {
                "cpu/cpu.cfs_quota_us": "50000",
                "cpu/cpu.cfs_period_us": "100000",
                "memory/memory.limit_in_bytes": "4096",
            },
        ),
    ],
)
def test_the_limits_of_both_versions_of_control_groups_are_kept(memberships, files, tmp_path, monkeypatch):
    for name, content in {"own": memberships, **files}.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content + "\n")
    monkeypatch.setattr(machine, "_GROUPS", tmp_path)
    monkeypatch.setattr(machine, "_MEMBERSHIPS", tmp_path / "own")
    assert (machine.usable_cores(), machine.memory_limit()) == (1, 4096)


@pytest.mark.skipif(machine.usable_cores() < 2 or bool(machine.visible_gpus()), reason="needs two cores and no GPU")
def test_a_gpu_that_cannot_be_used_leaves_a_worker_for_each_core(tmp_path):
    customers().to_csv("t.csv", index=False)
    words = ("optimize", "--study", "s", "--data", "t.csv", "--target", "churn")
    with started(tmp_path, *words, env={"CUDA_VISIBLE_DEVICES": "0"}):
        assert wait_for(lambda: automl.list_studies() and automl.list_studies()[0]["workers"] >= 2)


def test_bfloat16_is_off_without_onednn():
    script = "from automl.training.precision import has_fast_bfloat16; print(has_fast_bfloat16())"
    environment = os.environ | {"TF_ENABLE_ONEDNN_OPTS": "0"}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment).strip() == b"False"


def test_only_a_whole_cached_file_in_its_own_order_is_sent_as_its_path():
    for path in (cache_folder() / "pixels.npy", Path("mine.npy")):
        np.save(path, np.arange(300 * 300).reshape(300, 300))
    ours, theirs = mapped(cache_folder() / "pixels.npy"), mapped(Path("mine.npy"))
    theirs[0, 0] = 7
    arrays, stream = [ours, ours[::-1], ours.T, theirs], io.BytesIO()
    transfer.send(arrays, stream)
    received = transfer.receive(io.BytesIO(stream.getvalue()))
    np.testing.assert_array_equal(received, arrays)
    assert [isinstance(array, np.memmap) for array in received] == [True, False, False, False]
