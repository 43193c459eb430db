"""Arrow's layouts, and what pandas notes in them, give the model that the plain values give."""

import narwhals as nw
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sapwood as sw
from numpy.testing import assert_array_equal
from pyarrow import compute
from sapwood import _input
from support import full_tree


class OnlyAStream:
    def __init__(self, table):
        self.__arrow_c_stream__ = table.__arrow_c_stream__


@pytest.mark.parametrize(
    "convert",
    [
        pa.table,
        nw.from_native,
        lambda frame: nw.from_native(pa.table(frame)),
        lambda frame: OnlyAStream(pa.table(frame)),
        OnlyAStream,
    ],
)
@pytest.mark.parametrize("index_name", [None, "key"])
def test_the_index_of_a_pandas_frame_is_no_column(convert, index_name):
    frame = pd.DataFrame({"x": np.arange(40) % 3}).sample(frac=1, random_state=0)
    X, y = convert(frame.rename_axis(index_name)), np.arange(40)
    tree = full_tree().fit(X, y)
    assert tree.feature_names_in_.tolist() == ["x"]
    assert len(sw.permutation_importance(tree, X, y, random_state=0)["importance"]) == 1
    X_train, _, y_train, _ = sw.train_test_split(X, y, random_state=0)
    assert full_tree().fit(X_train, y_train).n_features_in_ == 1


def test_a_model_that_names_the_index_still_finds_it():
    frame = pd.DataFrame({"key": np.arange(40)[::-1] ** 2, "x": 0})
    tree = full_tree().fit(frame, range(40))
    assert_array_equal(tree.predict(pa.table(frame.set_index("key"))), range(40))


@pytest.mark.parametrize(
    "dtype", [pa.string(), pa.large_string(), pa.string_view(), pa.binary(), pa.binary_view()]
)
def test_text_of_any_length_is_coded_as_python_would(dtype):
    rng = np.random.default_rng(0)
    # Texts that differ only at their ends, on both sides of each length that is treated apart.
    levels = sorted({"é" + "x" * n + end for n in range(40) for end in ("", "a", "b", "\0")})
    codes = rng.integers(-1, len(levels), 20_000)
    array = pa.array([levels[code] if code >= 0 else None for code in codes]).cast(dtype)
    X = pa.table({"x": pa.chunked_array([array[3:7000], array[:0], array[7000:]])})
    schema, (learnt,) = _input.learn(X)
    assert schema.columns[0]["levels"] == levels
    for values in (learnt, _input.encode(X, schema, "")[0]):
        assert_array_equal(values, np.where(codes < 0, np.nan, codes)[3:])


def test_long_columns_are_read_alike_on_any_threads_and_name_their_first_bad_row():
    n = 300_000
    cells = np.array(["1", "2.5", "NA"], object)[np.arange(n) % 3]
    tree = full_tree().fit({"x": [1, 2.5, None]}, [0, 1, 2])
    for n_jobs in (1, 2):
        assert_array_equal(
            tree.set_params(n_jobs=n_jobs).predict(pa.table({"x": cells})), np.arange(n) % 3
        )
    cells[[200_000, 290_000]] = "?"
    with pytest.raises(ValueError, match="in row 200000"):
        tree.predict(pa.table({"x": cells}))


def test_runs_and_bytes_of_one_width_are_text():
    texts = ["aa"] * 10 + [None] * 5 + ["bb"] * 15
    expected = _input.learn({"x": texts[2:]})
    for array in (compute.run_end_encode(pa.array(texts)), pa.array(texts, pa.binary(2))):
        found = _input.learn(pa.table({"x": array[2:]}))
        assert found[0].columns == expected[0].columns
        assert_array_equal(found[1], expected[1])


def test_views_can_be_split():
    frame = pl.DataFrame({"a": [*"pq"] * 10, "b": [*"rs"] * 10}).cast({"b": pl.Categorical})
    train, test = sw.train_test_split(pa.table(frame), shuffle=False)
    assert train.to_pylist() + test.to_pylist() == frame.to_dicts()


def ordered(*dictionaries):
    chunks = [
        pa.DictionaryArray.from_arrays(list(range(len(d))), d, ordered=True) for d in dictionaries
    ]
    return pa.table({"x": pa.chunked_array(chunks)})


def test_ordered_dictionaries_are_merged_in_their_common_order():
    X = ordered(["low", "high"], ["low", "mid", "high"])
    for form in (X, _input.take_rows(X, np.arange(5))):
        assert full_tree().fit(form, range(5)).schema_["levels"][0] == ["low", "mid", "high"]
    with pytest.raises(ValueError, match="'x' put its levels in different orders"):
        full_tree().fit(ordered([*"ab"], [*"ba"]), range(4))


def test_nan_in_a_dictionary_is_missing():
    tree = full_tree().fit(ordered([1.5, np.nan]), [0, 1])
    assert tree.schema_["levels"][0] == [1.5] and tree.predict({"x": None}) == 1


@pytest.mark.parametrize(
    "frequency", ["Y", "Y-JUN", "Q", "Q-MAR", "M", "2M", "W", "W-WED", "D", "h"]
)
def test_periods_in_arrow_are_read_as_in_pandas(frequency):
    periods = pd.Series(pd.period_range("1968-05-17", periods=30, freq=frequency))
    frame = pd.DataFrame({"x": periods.mask(periods.index == 3)})
    expected, found = (_input.learn(X) for X in (frame, pa.table(frame)))
    assert found[0].columns == expected[0].columns
    assert_array_equal(found[1], expected[1])


@pytest.mark.parametrize("zone", ["Asia/Tokyo", "UTC", "+05:30"])
def test_a_date_keeps_its_zone(zone):
    frame = pd.DataFrame({"t": pd.date_range("2020", periods=3, tz="UTC").tz_convert(zone)})
    for X in (frame, pa.table(frame), frame.astype(object)):
        assert full_tree().fit(X, range(3))._schema.columns[0]["zone"] == zone


def test_float_columns_are_borrowed_and_outlive_their_table():
    table = pa.table({"x": np.arange(50.0), "t": ["a"] * 50})
    values = _input.learn(table)[1][0]
    assert np.shares_memory(values, table["x"].chunk(0).to_numpy()) and not values.flags.writeable
    del table
    assert_array_equal(values, np.arange(50))


def test_a_nested_column_is_refused_only_if_it_is_read():
    X = pa.table({"x": range(40), "tags": [[1]] * 40})
    with pytest.raises(ValueError, match=r"'tags' holds List"):
        full_tree().fit(X, range(40))
    assert full_tree().fit(X.select(["x"]), range(40)).score(X, range(40)) == 1
