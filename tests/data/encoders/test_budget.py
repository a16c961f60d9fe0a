"""Encoding within a budget, and the cache that keeps what it gave."""

import re
import shlex
import shutil

import numpy as np
import pytest

from automl.data.encoders import allowance, contents, files
from automl.data.encoders.kept import kept_vectors, missing_share
from automl.errors import AutoMLError
from automl.spec.contents import Embedding
from automl.study.running.embedding import embed
from tests.contents import listings, photographs, reviews
from tests.support import free_port, prepared, run


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("AUTOML_CACHE", str(tmp_path / "cache"))


def test_vectors_are_kept_by_content(tiny_encoders, tmp_path):
    first = prepared(photographs(tmp_path / "photos"), **tiny_encoders).embedded()
    moved = prepared(shutil.copytree(tmp_path / "photos", tmp_path / "moved"), **tiny_encoders)
    work = []
    np.testing.assert_array_equal(moved.embedded(work.append).dataset.inputs, first.dataset.inputs)
    assert work == []


def test_encoding_that_is_cut_short_keeps_what_it_has(tiny_encoders, monkeypatch):
    monkeypatch.setattr(contents, "_TASK_WORK", 50)
    found = prepared(reviews(600), target="mood", **tiny_encoders)
    with pytest.raises(AutoMLError, match=r"That is kept: go on with --timeout \d+"):
        embed(found, 0, lambda share: None, print)
    (wanted,) = found.contents
    assert missing_share(wanted.embedding, [*wanted.items, *found.test_contents[0].items]) < 1
    (vectors,) = kept_vectors([wanted], lambda share: None)
    np.testing.assert_allclose(vectors, contents.vectors_of(wanted.embedding, wanted.items), atol=1e-5)


def test_the_resolution_follows_the_budget_and_what_is_cached_is_free(tiny_encoders, tmp_path):
    def embedding(seconds, **more):
        return prepared(tmp_path / "photos", seconds=seconds, **tiny_encoders, **more).definition.encoding.embedding

    photographs(tmp_path / "photos")
    assert (embedding(1e6).patches, embedding(1e6).views, embedding(1e6, image_size=112).patches) == (256, 2, 64)
    hurried = prepared(tmp_path / "photos", seconds=1e-6, **tiny_encoders)
    assert (hurried.definition.encoding.kind, list(hurried.remedy)) == ("pixels", ["timeout"])
    kept = Embedding(encoder=files.find("dinov2", str(tiny_encoders["image_encoder"])), patches=100)
    kept_vectors([contents.Contents(kept, list(tmp_path.glob("photos/*/*")), np.arange(30))], lambda share: None)
    assert embedding(1e-6) == kept


def test_an_encoder_counts_toward_max_parameters(tiny_encoders):
    small = prepared(reviews(), target="mood", max_parameters=2000, **tiny_encoders)
    assert "too many for --max-parameters" in small.notes[-1]
    assert not small.definition.encoding.encoders
    assert small.definition.shape.bags[0].size * small.definition.shape.members * 2 <= 1000
    assert prepared(reviews(), target="mood", **small.remedy, **tiny_encoders).definition.encoding.encoders


def test_without_the_hub_a_study_goes_on_and_says_how_to_get_the_encoder(tmp_path):
    offline = {"HF_ENDPOINT": f"http://127.0.0.1:{free_port()}", "HF_HUB_CACHE": str(tmp_path / "hub")}
    words = ("--data", listings(tmp_path, 60), "--target", "sold", "--trials", 1)
    said = run(tmp_path, "optimize", "--study", "my shop", *words, env=offline).stderr
    assert said.count("cannot be fetched from the model hub") == 2
    assert re.search(r"review +text +\d+ n-grams\n +photo +image +thumbnails", said)
    command = shlex.split(re.search("For a study that has the encoder, run: (.*)", said)[1])
    assert command == ["automl", "optimize", "--study", "my shop", "--name", "my shop-pretrained"]
    assert "features from facebook/dinov2-small" in run(tmp_path, *command[1:], "--dry-run").stdout


def test_separate_test_rows_count_toward_the_time(tiny_encoders):
    def needed(test_rows):
        return prepared(reviews(), reviews(test_rows, 1), 1e-9, target="mood", **tiny_encoders).remedy["timeout"]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(allowance, "_seconds", lambda work: 100.0)
        assert needed(1800) > 8 * needed(20)
