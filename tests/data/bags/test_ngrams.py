"""Strings and sparse matrices as bags of terms."""

import itertools

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse
from hypothesis import given, strategies

from automl.data.bags import ngrams, tfidf
from automl.data.bags.bags import Bags, side_by_side, stacked
from automl.data.bags.rows import to_arrays
from automl.data.read import sparse_rows
from automl.errors import InputError
from tests.contents import SECRET, reviews
from tests.support import prepared, read_inputs

TEXTS = strategies.lists(strategies.text(strategies.characters(codec="utf-8"), max_size=30), min_size=1, max_size=6)


def counted(texts):
    return scipy.sparse.vstack(
        [bags.matrix() for bags in ngrams.counts(pa.array(texts, pa.large_string()), True)], "csr"
    )


@given(TEXTS)
def test_a_text_has_the_same_terms_alone_as_among_others(texts):
    assert (counted(texts) != scipy.sparse.vstack([counted([text]) for text in texts])).nnz == 0


@given(strategies.lists(strategies.text("abé1", min_size=1, max_size=5), max_size=6))
def test_the_terms_are_words_pairs_and_runs_within_words(words):
    runs = [
        f" {word} "[start : start + size] for word in words for size in (3, 4) for start in range(len(word) + 3 - size)
    ]
    found = counted(["  ".join(words).upper()])
    for sort, terms in enumerate((words, runs, list(itertools.pairwise(words)))):
        own = found.data[found.indices // ngrams.BUCKETS == sort]
        assert sorted(own) == sorted(terms.count(term) for term in set(terms))


def test_the_hashes_that_studies_store_never_change():
    assert counted(["Ab 猫"]).indices.tolist() == [242352, 689655, 1290928, 1519388, 1738231, 2016657, 2486000]


def test_long_columns_are_counted_in_parts_and_without_characters(monkeypatch):
    values = pd.Categorical(reviews().review)
    whole = tfidf.fit(values, 1000)
    monkeypatch.setattr(ngrams, "_CHUNK", 100)
    assert tfidf.fit(values, 1000) == whole
    monkeypatch.setattr(tfidf, "_MOST_CHARACTERS", 100)
    assert tfidf.fit(values, 1000).entries < whole.entries / 3
    assert tfidf.fit(values, 7).size == 7


def test_an_unseen_title_lands_near_those_that_it_resembles():
    ranks, jobs = ("Senior", "Junior", "Chief", "Deputy"), ("Program Manager", "Bus Operator", "Nurse", "Data Analyst")
    titles = [f"{rank} {job}" for rank in ranks for job in jobs]
    found = prepared(
        pd.DataFrame({"title": titles * 10, "pay": np.random.default_rng(0).normal(size=160)}), target="pay"
    )
    new = read_inputs(
        pd.DataFrame({"title": ["Sr. Program Mgr", "BUS OPERATR", "nurses", *titles]}), found.definition.encoding
    )
    nearest = (new.encoded.bags[:3].matrix() @ new.encoded.bags[3:].matrix().T).toarray().argmax(axis=1)
    assert [titles[row].partition(" ")[2] for row in nearest] == ["Program Manager", "Bus Operator", "Nurse"]
    assert not found.definition.shape.bags[0].is_optional, "validation holds no unseen title, so it cannot decide"


def test_tidy_categories_get_no_ngrams():
    random = np.random.default_rng(0)
    countries = [f"Country-{letter}{other}" for letter in "abcdefg" for other in "abcdef"]
    table = pd.DataFrame({"country": random.choice(countries, 500), "y": random.normal(size=500)})
    assert not prepared(table, target="y").definition.shape.bags


@pytest.mark.parametrize(
    ("letters", "good", "bad"),
    [
        ("的一是在有和人这中大为上个我以要他", "喜欢", "讨厌"),
        ("กขคงจฉชซญดตถทนบปผพ", "ดี", "แย่"),
        ("あいうえおかきくけこさしすせそ", "好き", "嫌い"),
    ],
)
def test_scripts_without_spaces_are_text_and_no_ids(letters, good, bad):
    random = np.random.default_rng(0)
    is_good = np.arange(200) % 2 == 0
    noise = ["".join(random.choice(list(letters), 8)) for _ in is_good]
    texts = [own[:4] + (good if each else bad) + own[4:] for own, each in zip(noise, is_good, strict=True)]
    data = prepared(pd.DataFrame({"text": texts, "y": is_good}), target="y").dataset
    bags = data.inputs.bags.matrix().toarray() > 0
    assert (bags == data.answers[:, None]).all(axis=0).any(), "a term tells the class"


def test_the_words_of_a_text_are_as_a_reader_would_see_them():
    assert list(ngrams.words_of(pa.array(["My card, 很喜欢", ""]))) == [["my", "card", ",", "很喜", "喜欢"], []]


def test_no_rare_word_stands_in_a_definition_and_one_of_a_single_row_is_no_term():
    found = prepared(reviews(), target="mood")
    stored = found.definition.model_dump_json().lower()
    assert not any(word.lower() in stored for word in SECRET.split())
    assert (
        read_inputs(pd.DataFrame({"review": [SECRET, "lovely"]}), found.definition.encoding).encoded.bags.counts[0] == 0
    )


def test_codes_with_and_without_letters_are_text_and_measurements_with_remarks_are_numbers():
    random = np.random.default_rng(0)
    numbers = random.integers(1000, 9000, 140).repeat(2)[:200]
    marks = [f"{first}{second} " for first in "ABCDE" for second in "VWXYZ"] * 2 + [""] * 150
    table = pd.DataFrame(
        {
            "ticket": [f"{mark}{number}" for mark, number in zip(marks, numbers, strict=True)],
            "level": ["<0.5" if mark else f"{random.random():.3f}" for mark in marks],
            "y": random.normal(size=200),
        }
    )
    columns = prepared(table, target="y", split="random").definition.encoding.columns
    assert [column.kind for column in columns] == ["text", "number"]


@given(strategies.integers(0, 1000))
def test_a_sparse_matrix_is_the_same_after_its_way_through_text(seed):
    random = np.random.default_rng(seed)
    matrix = scipy.sparse.random_array((8, 400), density=0.004, rng=random, dtype=np.float32).tocsr()
    matrix.data = (matrix.data - 0.5) * 10.0 ** random.integers(-20, 20, matrix.nnz).astype(np.float32)
    cells = sparse_rows.written(matrix)
    assert all(sparse_rows.ROW.fullmatch(cell) for cell in cells if cell)
    assert (Bags(*sparse_rows.parsed(pa.array(cells.tolist(), pa.large_string())), 400).matrix() != matrix).nnz == 0


def test_a_wide_sparse_matrix_stays_sparse():
    rows = np.arange(300)
    matrix = scipy.sparse.csr_array((1.0 + rows, (rows, rows % 10 * 10**7)), shape=(300, 10**8))
    inputs = prepared((matrix, rows % 10 < 5)).dataset.inputs
    assert (inputs.dense.shape, inputs.bags.size, list(inputs.bags.counts)) == ((240, 0), 10, [1] * 240)


def test_a_matrix_gives_the_same_rows_dense_or_sparse_and_must_keep_its_width():
    matrix = scipy.sparse.random_array((40, 300), density=0.2, rng=0).tocsr()
    for trained in (matrix, matrix.toarray()):
        encoding = prepared((trained, np.arange(40) % 2), split="random").definition.encoding
        rows = [to_arrays(read_inputs(given, encoding).encoded, "x") for given in (matrix, matrix.toarray())]
        np.testing.assert_equal(*rows)
        with pytest.raises(InputError, match="has 299 columns"):
            read_inputs(matrix[:, :299], encoding)


def test_no_run_of_characters_comes_from_fewer_than_ten_rows():
    texts = reviews().review.mask(lambda texts: texts.index < 9, f"call {SECRET}")
    vocabulary = tfidf.fit(pd.Categorical(texts), 10_000)
    assert tfidf.apply(vocabulary, ["555017", "zbigni", "lovel"]).counts[:2].tolist() == [0, 0]


def test_a_column_that_every_row_of_a_sparse_matrix_fills_is_a_number_too():
    amounts = np.random.default_rng(0).uniform(1, 100, (100, 1))
    matrix = scipy.sparse.hstack([scipy.sparse.random_array((100, 400), density=0.02, rng=0), amounts], "csr")
    encoding = prepared((matrix, np.arange(100) % 2)).definition.encoding
    assert list(encoding.columns[0].scales) == ["count", "x400"]
    assert np.corrcoef(read_inputs(matrix, encoding).encoded.dense[:, 1], amounts[:, 0])[0, 1] > 0.99


def test_texts_come_as_a_list_or_as_a_file_of_one_column_whatever_marks_they_hold(tmp_path):
    table = reviews()
    encoding = prepared((table.review, table.mood)).definition.encoding
    texts = ["lovely box; awful paper", "the | parcel", "my, order", "half an emoji \ud83d"]
    (tmp_path / "new.csv").write_text("\n".join(["Review", *texts]), errors="replace")
    rows = [to_arrays(read_inputs(given, encoding).encoded, "x") for given in (texts, tmp_path / "new.csv")]
    np.testing.assert_equal(*rows)
    assert len(rows[0]["x"]) == 4


@pytest.mark.parametrize("lines", ["\n\tat a.b(C.java:1)\n\tat d.e(F.java:2)", "\none; two; three\nfour; five; six"])
def test_the_lines_within_a_quoted_text_do_not_decide_the_separator(lines):
    table = reviews()
    table.assign(review=table.review + lines * 3).to_csv("t.csv", index=False)
    assert prepared("t.csv", target="mood").definition.rows == 160


@given(strategies.integers(0, 1000))
def test_bags_are_indexed_and_joined_as_scipy_does_it(seed):
    random = np.random.default_rng(seed)
    matrices = [scipy.sparse.random_array((6, 9), density=0.2, rng=random, dtype=np.float32).tocsr() for _ in range(3)]
    parts, rows = list(map(Bags.of, matrices)), random.integers(6, size=seed % 9)
    for found, expected in (
        (side_by_side(parts), scipy.sparse.hstack(matrices)),
        (stacked(parts, 9), scipy.sparse.vstack(matrices)),
        (parts[0][rows], matrices[0][rows]),
        (parts[0][2:5], matrices[0][2:5]),
    ):
        np.testing.assert_array_equal(found.matrix().toarray(), expected.toarray())
