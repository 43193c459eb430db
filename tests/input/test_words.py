"""What the input stage gives a model that reads words."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sapwood as sw
from numpy.testing import assert_array_equal
from sapwood import _input

FRAME = pd.DataFrame(
    {"note": [None] + [f"note {row}" for row in range(119)], "job": ["clerk", "nurse"] * 60}
)


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, lambda X: X.to_dict("records")])
def test_free_text_has_no_levels_and_travels_beside_the_numbers(convert):
    schema, matrix = _input.learn(convert(FRAME), text_use="words")
    note, job = schema.columns
    assert (note["kind"], note["levels"], job["keeps_text"]) == ("text", [], True)
    for read in (matrix, _input.encode(convert(FRAME), schema, "")):
        assert_array_equal(read[0], [np.nan] + [0] * 119)
        assert [texts is not None for texts in read.texts] == [True, False]
    with pytest.warns(sw.CategoryWarning):
        assert all(_input.encode({"note": "new", "job": "cook"}, schema, "").texts)
    assert all(_input.with_constant_column(matrix, 1, 0).texts[:1])
