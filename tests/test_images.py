"""Users' images, and the published image sets."""

import hashlib
import io
import json
import socket
import subprocess
import sys
import tarfile
import zipfile

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import automl
from automl.data import download, image_files, images, sources
from automl.errors import InputError
from automl.spec.encoding import ImageEncoding
from tests.support import free_port, prepared, run, serving


def stripes(upright, seed, size=(24, 24)):
    pixels = np.random.default_rng(seed).integers(0, 60, (*size, 3), dtype=np.uint8)
    (pixels.swapaxes(0, 1) if upright else pixels)[np.arange(size[upright]) % 8 < 4] += 180
    return Image.fromarray(pixels)


def fill(folder, count=20):
    for upright, label in enumerate(("=lying", "NA")):
        (folder / label).mkdir(parents=True)
        for index in range(count):
            mode, suffix = [("RGB", "jpg"), ("L", "png"), ("RGBA", "PNG"), ("P", "gif"), ("CMYK", "tif")][index % 5]
            stripes(upright, index, (24 + index % 3, 24)).convert(mode).save(folder / label / f"{index}.{suffix}")
    return folder


def test_a_folder_of_mixed_images_trains_and_predicts(tmp_path):
    photos = fill(tmp_path / "photos")
    for stray in ("NA/Thumbs.db", "NA/._0.jpg", "notes.txt", "NA/broken.jpg"):
        (photos / stray).write_text("not an image")
    (tmp_path / "s.toml").write_text(
        'data = "photos"\nimage-size = 16\ntrials = 3\n[space]\nepochs = 30\nfilters = 8\n'
    )
    progress = run(tmp_path, "optimize", "--study", "s.toml").stderr
    assert all(words in progress for words in ("broken.jpg", "16 x 16, colour", "conv8"))
    assert "Thumbs" not in progress
    predicted = pd.read_csv(
        io.StringIO(run(tmp_path, "predict", "--study", "s", "photos").stdout), keep_default_na=False
    )
    assert list(predicted.columns) == ["path", "prediction", "probability_=lying", "probability_NA"]
    assert list(predicted.prediction) == ["'=lying"] * 20 + ["NA"] * 20

    found = automl.open_study("s", f"sqlite:///{tmp_path}/storage/automl.db")
    assert list(found.predict(photos / "NA/1.png")) == ["NA"]
    (photos / "list.csv").write_text("file,who\nNA\\1.png,a\nNA/broken.jpg,b\n=lying/1.png,c\n")
    with pytest.warns(UserWarning, match="broken.jpg"):
        assert list(found.predictor.predict_frame(photos / "list.csv", ["who"]).prediction.fillna("")) == [
            "NA",
            "",
            "=lying",
        ]
        assert found.predictor.evaluate(photos).metrics["accuracy"] == 1
    assert found.report(tmp_path / "report.html") == []


def test_train_and_test_folders_and_tables_of_paths_are_understood(tmp_path):
    fill(tmp_path / "train")
    fill(tmp_path / "test", 3)
    found = prepared(tmp_path)
    assert (found.definition.rows, found.definition.test_rows, found.definition.shape.inputs) == (40, 6, (25, 24, 3))
    assert isinstance(found.dataset.inputs, np.memmap)
    paths = [path.relative_to(tmp_path) for path in image_files.files_below(tmp_path / "train")]
    pd.DataFrame({"file": paths, "kind": [path.parent.name for path in paths]}).to_csv(tmp_path / "t.csv", index=False)
    assert prepared(tmp_path / "t.csv").definition.target.classes == ("=lying", "NA")
    stripes(1, 99).save(tmp_path / "train/NA/0.jpg")
    assert prepared(tmp_path).definition.fingerprint != found.definition.fingerprint


def test_rotation_transparency_and_sixteen_bits_are_honoured(tmp_path):
    grey, upright = ImageEncoding(height=24, width=24, channels=1), stripes(1, 0).convert("L")
    (exif := Image.Exif())[0x0112] = 6
    upright.rotate(90).save(tmp_path / "turned.jpg", exif=exif, quality=100)
    Image.fromarray(np.asarray(upright).astype(np.uint16) * 257).save(tmp_path / "deep.png")
    for name in ("turned.jpg", "deep.png"):
        np.testing.assert_allclose(
            images.decode(tmp_path / name, grey)[..., 0].astype(int), np.asarray(upright), atol=3
        )
    Image.new("RGBA", (5, 5)).save(tmp_path / "clear.png")
    assert images.decode(tmp_path / "clear.png", grey).min() == 255


def test_an_oversized_image_is_refused_from_its_header(tmp_path):
    (fill(tmp_path) / "NA/huge.pgm").write_bytes(b"P5 12000 12000 255\n")
    with pytest.raises(InputError, match=r"huge\.pgm has more than"):
        prepared(tmp_path)


def tfds_from(url, folder):
    """Run the real download, with MNIST's addresses and their checksums moved to `url`."""
    script = f"""
from tensorflow_datasets.image_classification.mnist import MNIST
from automl.data import tfds
MNIST.url_infos = {{old.replace(MNIST.URL, {url!r}): info for old, info in MNIST.url_infos.items()}}
MNIST.URL = {url!r}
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
        monkeypatch.setattr(sources, "HASY_URL", url + "hasy.tar.bz2")
        with pytest.raises(InputError, match="checksum differs"):
            sources.read_source("hasy", None)
        monkeypatch.setattr(sources, "HASY_MD5", hashlib.md5((tmp_path / "hasy.tar.bz2").read_bytes()).hexdigest())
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
            monkeypatch.setattr(sources, "WINE_URL", url + name)
            with pytest.raises(InputError, match=message):
                sources.read_source("wine", None)
        monkeypatch.setattr(sources, "WINE_URL", url + "wine.zip")
        assert dict(sources.read_source("wine", None)[0].table.frame["type"].value_counts()) == {
            "white": 4898,
            "red": 1599,
        }


def test_a_refused_connection_gives_the_remedy(tmp_path):
    with pytest.raises(InputError, match="Pass --data"):
        download.download(f"http://127.0.0.1:{free_port()}/x", tmp_path / "x", "Pass --data.")
