"""Pretrained encoders: their outputs, and where their files come from."""

import json

import numpy as np
import pytest

from automl.data.encoders import contents, files
from automl.errors import InputError
from automl.spec.contents import Embedding
from tests.contents import picture, tiny_bert


def test_minilm_gives_what_the_transformers_library_does():
    """`benchmarks/contents.py reference` compares whole vectors with the library itself."""
    encoder = files.find("bert", None)
    vectors = files.loaded(encoder).vectors(["My card hasn't arrived!", "Où est ma carte ?"])
    np.testing.assert_allclose(
        vectors[:, ::96], [[-0.03637, 0.02175, 0.04664, 0.0172], [0.00027, 0.02682, -0.06171, 0.00454]], atol=1e-4
    )
    assert (encoder.revision, encoder.licence) == (files.FAMILIES["bert"].revision, "apache-2.0")


def test_dinov2_gives_what_the_transformers_library_does():
    image = (np.arange(70 * 98 * 3).reshape(70, 98, 3) % 251).astype(np.uint8)
    (vector,) = files.loaded(files.find("dinov2", None)).vectors([image])
    np.testing.assert_allclose(
        vector[::96], [-0.5923, 2.952, -2.3257, 1.2258, -1.1956, 2.3128, -1.0662, 1.0762], atol=2e-3
    )


def test_the_end_of_a_long_text_counts_and_other_texts_do_not(tiny_encoders):
    model = files.loaded(files.find("bert", str(tiny_encoders["text_encoder"])))
    texts = ["the parcel " * 20 + "lovely", "my box", "the parcel " * 20 + "awful", "\u200b"]
    together = model.vectors(texts)
    assert np.abs(together[0] - together[2]).max() > 1e-3
    np.testing.assert_allclose(together, np.concatenate([model.vectors([text]) for text in texts]), atol=1e-6)


@pytest.mark.parametrize(
    ("size", "patches"), [((300, 400), (10, 13)), ((400, 100), (24, 6)), ((20, 20), (12, 12)), ((2, 900), (1, 144))]
)
def test_an_image_keeps_its_shape(size, patches):
    pixels = contents.scaled(Embedding(encoder=None, patches=144), np.asarray(picture(True, 0, size)))
    assert pixels.shape == (14 * patches[0], 14 * patches[1], 3)


def test_a_photograph_that_was_taken_sideways_is_upright(tmp_path):
    upright = picture(True, 0, (15, 20)).resize((200, 150))
    exif = upright.getexif()
    exif[0x0112] = 6
    upright.rotate(90, expand=True).save(tmp_path / "turned.png", exif=exif)
    embedding = Embedding(encoder=None, patches=100)
    np.testing.assert_array_equal(
        *(contents.scaled(embedding, each) for each in (tmp_path / "turned.png", np.asarray(upright)))
    )


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda folder: (folder / "model.safetensors").rename(folder / "pytorch_model.bin"), "no model.safetensors"),
        (lambda folder: (folder / "model.safetensors").write_bytes(b"version https://git-lfs"), "cannot be run"),
        (lambda folder: (folder / "tokenizer.json").write_text("{}"), "cannot be run"),
        (lambda folder: (folder / "config.json").write_text(json.dumps({"model_type": "gpt2"})), "type 'gpt2'"),
        (lambda folder: (folder / "config.json").unlink(), "no config.json"),
    ],
)
def test_a_folder_that_is_no_such_encoder_is_refused(spoil, message, tmp_path):
    spoil(tiny_bert(tmp_path / "model"))
    with pytest.raises(InputError, match=message):
        files.find("bert", "model")


def test_a_path_that_is_not_there_is_refused():
    with pytest.raises(InputError, match=r"no folder.*--text-encoder"):
        files.find("bert", "./models/of/mine")


def test_other_files_than_were_exported_are_refused(tiny_encoders, tmp_path):
    encoder = files.find("bert", str(tiny_encoders["text_encoder"]))
    checksum = files.export(encoder, tmp_path / "copy")
    files.load_exported(encoder, tmp_path / "copy", checksum)
    (tmp_path / "copy/sentence_bert_config.json").write_text('{"max_seq_length": 5}')
    with pytest.raises(InputError, match="does not hold the files"):
        files.load_exported(encoder, tmp_path / "copy", checksum)
