"""Which images an encoder gets, alone or among other columns."""

import numpy as np
import pandas as pd
import pytest

from automl.errors import InputError
from tests.contents import listings, photographs, picture
from tests.support import prepared, read_inputs


@pytest.mark.parametrize(
    ("size", "options", "kind"),
    [
        ((90, 120), {}, "features"),
        ((28, 28), {"image_encoder": None}, "pixels"),
        ((28, 28), {"model": "pretrained"}, "features"),
        ((90, 120), {"model": "conv"}, "pixels"),
        ((90, 120), {"image_encoder": "none"}, "pixels"),
        ((90, 120), {"image_encoder": None, "image_size": 32}, "pixels"),
        ((90, 120), {"space": {"filters": 8}}, "pixels"),
    ],
)
def test_photographs_go_to_an_encoder_and_small_images_do_not(size, options, kind, tiny_encoders, tmp_path):
    found = prepared(photographs(tmp_path / "photos", size=size), **{**tiny_encoders, **options})
    assert found.definition.encoding.kind == kind


def test_a_photograph_has_the_same_features_in_training_in_a_file_and_in_memory(tiny_encoders, tmp_path):
    (photographs(tmp_path / "photos") / "blue/broken.png").write_bytes(
        (tmp_path / "photos/red/0.png").read_bytes()[:900]
    )
    found = prepared(tmp_path / "photos", tmp_path / "photos", **tiny_encoders).embedded()
    assert found.definition.rows == 30
    assert "broken.png" in found.notes[0]
    for given in (tmp_path / "photos/blue/0.png", np.asarray(picture(False, 0))[None]):
        np.testing.assert_allclose(
            read_inputs(given, found.definition.encoding).encoded[0], found.dataset.inputs[0], atol=1e-4
        )


def test_every_column_beside_an_image_is_used_and_a_missing_image_is_a_blank(tiny_encoders, tmp_path):
    path = listings(tmp_path / "shop", 60)
    table = pd.read_csv(path)
    table.loc[:9, "photo"] = [""] * 9 + ["gone.png"]
    table.assign(back=table.photo[::-1].to_numpy()).to_csv(path, index=False)
    found = prepared(path, path, target="sold", **tiny_encoders).embedded()
    columns = found.definition.encoding.columns
    assert [(column.kind, bool(column.embedding)) for column in columns] == [
        ("text", True),
        ("image", True),
        ("number", False),
        ("image", True),
    ]
    assert any("1 value is not an image (" in note for note in found.notes)
    assert len(read_inputs(table[9:10].assign(back=""), found.definition.encoding).encoded) == 1
    again = read_inputs(path, found.definition.encoding).encoded
    np.testing.assert_allclose(again.dense, found.dataset.inputs.dense, atol=1e-4)


def test_rows_with_one_image_stay_on_one_side(tiny_encoders, tmp_path):
    path = listings(tmp_path, 120)
    table = pd.read_csv(path)
    for row in range(60, 120):
        (tmp_path / table.photo[row]).write_bytes((tmp_path / table.photo[row - 60]).read_bytes())
    places = prepared(path, target="sold", **tiny_encoders).split.places
    np.testing.assert_array_equal(places[:60], places[60:])


def test_a_list_of_symbols_with_their_numbers_and_writers_is_still_only_images(tmp_path):
    paths = sorted(photographs(tmp_path / "symbols", 30, (28, 28)).glob("*/*"))
    table = pd.DataFrame({"path": paths, "name": [path.parent.name for path in paths], "user_id": np.arange(60) % 20})
    table.assign(number=(table.name == "red") * 7).to_csv("symbols.csv", index=False)
    definition = prepared("symbols.csv", target="name").definition
    assert (definition.encoding.kind, definition.split.group, list(definition.dropped)) == (
        "pixels",
        "user_id",
        ["number"],
    )


def test_arrays_that_are_no_pictures_are_refused_only_if_an_encoder_was_asked_for():
    arrays = np.random.default_rng(0).normal(size=(30, 70, 70)), np.arange(30) % 2
    assert prepared(arrays).definition.encoding.kind == "pixels"
    with pytest.raises(InputError, match="--model conv"):
        prepared(arrays, model="pretrained")


def test_a_placeholder_image_ties_no_rows_together(tiny_encoders, tmp_path):
    path = listings(tmp_path, 120)
    table = pd.read_csv(path)
    table.assign(photo=table.photo.mask(table.index < 60, table.photo[0])).to_csv(path, index=False)
    assert len(set(prepared(path, target="sold", **tiny_encoders).split.places[:60])) > 4


def test_paths_count_in_x_and_y_too_but_not_where_few_are_named_and_none_is_there(tiny_encoders, tmp_path):
    table = pd.read_csv(listings(tmp_path, 60))
    assert prepared((table[["photo", "price"]], table.sold), **tiny_encoders).definition.has_images
    attached = table.assign(photo=["shot.png"] * 5 + [""] * 55)
    assert "images are not there" in prepared(table.assign(photo="x/" + table.photo, a=1), target="sold").notes[0]
    assert not prepared(attached, target="sold").definition.has_images
