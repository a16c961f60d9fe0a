"""The published data sets."""

import gzip
import hashlib
import http.server
import io
import json
import socket
import subprocess
import sys
import tarfile
import zipfile

import numpy as np
import pytest

from automl.data.published import download, hasy, sources, wine
from automl.errors import InputError
from tests.support import free_port, serving, stripes


def tfds_from(url, folder):
    """Run the real download, with MNIST's addresses and their checksums moved to `url`."""
    script = f"""
from tensorflow_datasets.image_classification.mnist import MNIST
from automl.data.published import tfds
MNIST.url_infos = {{old.replace(MNIST.URL, {url!r}): info for old, info in MNIST.url_infos.items()}}
MNIST.URL = {url!r}
tfds.TIMEOUT_SECONDS = 2
tfds.main({json.dumps(["mnist", str(folder), None, None])!r})"""
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=400)


def test_a_failed_download_names_the_files_and_the_remedy(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        ended = tfds_from(f"http://127.0.0.1:{silent.getsockname()[1]}/", tmp_path)
    assert ended.returncode == 2, ended.stderr
    assert all(words in ended.stdout for words in ("t10k-labels-idx1-ubyte.gz", "--data"))


def test_mnist_is_downloaded_prepared_and_decoded(real_data, tmp_path):
    with serving(real_data / "mnist") as url:
        ended = tfds_from(url, tmp_path)
    assert ended.returncode == 0, ended.stderr
    pixels, labels = np.load(tmp_path / "train.npy"), json.loads((tmp_path / "labels.json").read_text())
    assert (pixels.shape, round(pixels.mean(), 2), len(labels["test"])) == ((60_000, 28, 28, 1), 33.32, 10_000)
    assert pixels[np.array(labels["train"]) == "1"].mean() < 20 < 40 < pixels[np.array(labels["train"]) == "0"].mean()


@pytest.mark.parametrize(("name", "message"), [("no_such_set", "no data set"), ("iris", "not a set of images")])
def test_only_labelled_image_sets_are_taken_from_tfds(name, message):
    with pytest.raises(InputError, match=message):
        sources.read_source(f"tfds:{name}", None)


def test_hasy_is_verified_and_nothing_in_its_archive_reaches_the_disk(tmp_path, monkeypatch):
    stripes(1, 0, (32, 32)).save(picture := io.BytesIO(), "PNG")
    listing = b"path,symbol_id,latex,user_id\n../../hasy-data/a.png,1,\\alpha,5\n"
    members = {"hasy-data/a.png": picture.getvalue(), f"{tmp_path}/escaped.txt": b"x"}
    members |= {f"classification-task/fold-1/{part}.csv": listing for part in ("train", "test")}
    with tarfile.open(tmp_path / "hasy.tar.bz2", "w:bz2") as archive:
        for name, content in members.items():
            (member := tarfile.TarInfo(name)).size = len(content)
            archive.addfile(member, io.BytesIO(content))
    with serving(tmp_path) as url:
        monkeypatch.setattr(hasy, "URL", url + "hasy.tar.bz2")
        with pytest.raises(InputError, match="checksum differs"):
            sources.read_source("hasy", None)
        monkeypatch.setattr(hasy, "MD5", hashlib.md5((tmp_path / "hasy.tar.bz2").read_bytes()).hexdigest())
        train, test = sources.read_source("hasy", None)
    assert (list(train.table.frame.label), test.pixels.shape) == (["\\alpha"], (1, 32, 32, 1))
    assert not (tmp_path / "escaped.txt").exists()


def test_wine_is_downloaded_and_verified(real_data, tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "wine.zip", "w") as archive:
        for kind in ("red", "white"):
            archive.write(real_data / f"tables/winequality-{kind}.csv", f"winequality-{kind}.csv")
    (tmp_path / "other.zip").write_text("something else")
    with serving(tmp_path) as url:
        for name, message in (("other.zip", "does not hold the published"), ("absent.zip", "status 404")):
            monkeypatch.setattr(wine, "URL", url + name)
            with pytest.raises(InputError, match=message):
                sources.read_source("wine", None)
        monkeypatch.setattr(wine, "URL", url + "wine.zip")
        assert dict(sources.read_source("wine", None)[0].table.frame["type"].value_counts()) == {
            "white": 4898,
            "red": 1599,
        }


def test_a_refused_connection_gives_the_remedy(tmp_path):
    with pytest.raises(InputError, match="Pass --data"):
        download.download(f"http://127.0.0.1:{free_port()}/x", tmp_path / "x", "Pass --data.")


def test_a_download_names_us_and_outlasts_a_busy_server(tmp_path):
    agents = []

    class Busy(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            agents.append(self.headers["User-Agent"])
            self.send_response(503 if len(agents) == 1 else 200)
            self.end_headers()
            self.wfile.write(b"content")

    with serving(tmp_path, Busy) as url:
        download.download(url, tmp_path / "x", "")
    assert ((tmp_path / "x").read_text(), [agent.split("/")[0] for agent in agents]) == ("content", ["automl"] * 2)


def test_emnist_is_turned_upright_from_a_folder_with_only_the_files_of_its_config(tmp_path):
    """The archive is made up, so the child takes its checksum for the published one."""
    pixels = np.zeros((4, 28, 28), np.uint8)
    pixels[:, 3, :] = 255
    with zipfile.ZipFile(tmp_path / "gzip.zip", "w") as archive:
        for part in ("train", "test"):
            for name, content in (("images-idx3", bytes(16) + pixels.tobytes()), ("labels-idx1", bytes(12))):
                archive.writestr(f"gzip/emnist-mnist-{part}-{name}-ubyte.gz", gzip.compress(content))
    script = f"""
from tensorflow_datasets.core.download import checksums
from tensorflow_datasets.image_classification.mnist import EMNIST
from automl.data.published import tfds
own = checksums.compute_url_info("gzip.zip")
EMNIST.url_infos = {{EMNIST.URL: own, "http://127.0.0.1:1/another-config.zip": checksums.UrlInfo(1, "0", "other.zip")}}
for config in EMNIST.BUILDER_CONFIGS:
    config.train_examples = config.test_examples = 4
tfds.main({json.dumps(["emnist/mnist", str(tmp_path), str(tmp_path), None, True])!r})"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=400)
    np.testing.assert_array_equal(np.load("train.npy")[..., 0], pixels.swapaxes(1, 2))
