"""Users' images."""

import io
import os

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import automl
from automl.data.read import image_files, images
from automl.errors import InputError
from automl.spec.encoding import ImageEncoding
from tests.support import prepared, read_inputs, run, stripes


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


@pytest.mark.parametrize(
    ("suffix", "deepen"), [("png", lambda x: x.astype(np.uint16) * 16), ("tif", lambda x: x * 40 - 900)]
)
def test_deep_images_keep_their_contrast(suffix, deepen, tmp_path):
    for upright, label in enumerate(("lying", "upright")):
        (tmp_path / "deep" / label).mkdir(parents=True)
        for index in range(15):
            pixels = deepen(np.asarray(stripes(upright, index).convert("L"), np.float32))
            Image.fromarray(pixels).save(tmp_path / "deep" / label / f"{index}.{suffix}")
    found = prepared(tmp_path / "deep")
    assert len(np.unique(found.dataset.inputs)) > 80
    assert (found.dataset.inputs.min(), found.dataset.inputs.max()) == (0, 255)
    from_file, from_array = (tmp_path / f"deep/upright/14.{suffix}", pixels[None])
    np.testing.assert_array_equal(
        *(read_inputs(each, found.definition.encoding).encoded for each in (from_file, from_array))
    )


def test_a_class_folder_whose_name_is_not_utf_8_is_read(tmp_path):
    (fill(tmp_path) / "NA").rename(tmp_path / os.fsdecode(b"caf\xe9"))
    definition = prepared(tmp_path).definition
    assert definition.target.classes == ("=lying", "caf\\xe9")
    assert set(read_inputs(tmp_path, definition.encoding).parts[0].folder_labels) == set(definition.target.classes)
