"""Numbers in the spellings that people use."""

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from automl.data.read.numbers import read_numbers
from automl.data.read.table import table_of


def german(fee):
    return f"{fee:,.2f}".translate(str.maketrans(",.", ".,"))


@given(
    st.lists(st.integers(-(10**9), 10**9), min_size=1, max_size=20),
    st.sampled_from(["{:.2f}".format, "{:,.2f}".format, german, "€ {:.2f}".format, "{:.12e}".format]),
)
def test_numbers_are_read_in_any_usual_spelling(cents, spell):
    table = table_of(pd.DataFrame({"x": [spell(cent / 100) for cent in cents] + ["n/a"]}))
    parsed = read_numbers(table, "x")
    np.testing.assert_allclose(parsed.values, [*np.array(cents) / 100, np.nan])
    assert not parsed.unreadable.any()
