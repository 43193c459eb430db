"""Every container gives its columns by name, and costs no more than its contents."""

import collections
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sapwood as sw
from numpy.testing import assert_allclose, assert_array_equal
from sapwood import _input
from support import full_tree, mixed_problem


class OnlyAStream:
    def __init__(self, table):
        self.__arrow_c_stream__ = table.__arrow_c_stream__


@pytest.mark.parametrize(
    "convert",
    [
        pa.RecordBatch.from_pandas,
        lambda frame: OnlyAStream(pa.table(frame)),
        lambda frame: pa.table(frame).to_reader(),
        lambda frame: list(frame.itertuples(index=False)),
        lambda frame: frame.to_records(index=False),
        lambda frame: [row for _, row in frame.iterrows()],
        lambda frame: frame.to_dict("records"),
    ],
)
@pytest.mark.parametrize("n_rows", [3, 40])
def test_columns_are_read_by_name(convert, n_rows):
    X, y = mixed_problem("linear", n=40)
    model = sw.LinearRegression().fit(convert(X), y)
    expected = sw.LinearRegression().fit(X, y).predict(X[:n_rows])
    assert_array_equal(model.predict(convert(X.iloc[:n_rows, ::-1])), expected)


def test_extra_columns_may_repeat_a_name_and_there_may_be_no_rows():
    tree = full_tree().fit({"a": [0, 1]}, [0, 1])
    assert tree.predict(pd.DataFrame([[5, 5, 1]], columns=[*"cca"])).tolist() == [1]
    assert tree.predict([]).tolist() == tree.predict(pl.DataFrame({"a": []})).tolist() == []
    with pytest.raises(ValueError, match="two columns are named 'a'"):
        tree.predict(pd.DataFrame([[0, 1]], columns=[*"aa"]))


def test_a_period_is_its_first_day():
    X = pd.DataFrame({"month": pd.period_range("2020", periods=2, freq="M")})
    assert_allclose(sw.LinearRegression().fit(X, [0, 31]).predict({"month": "2020-01-11"}), [10])


def test_a_series_is_one_column():
    x, y = pd.Series([*"abc"] * 9, name="x"), [0, 1, 5] * 9
    for series in (x, x.rename(None), pl.Series(x), pa.chunked_array([x])):
        tree = full_tree().fit(series, y)
        assert tree.predict(series).tolist() == tree.predict(x.to_frame()).tolist() == y
        assert sw.permutation_importance(tree, series, y, random_state=0)["importance"][0] > 1
        assert_allclose(sw.cross_val_predict(full_tree(), series, y, cv=3, random_state=0), y)
    frame = x.to_frame().assign(other=1)
    with pytest.raises(ValueError, match=r"iloc\[\[row\]\]"):
        tree.fit(frame, y).predict(frame.iloc[0])


def test_extra_keys_of_records_may_differ_or_hold_lists():
    X, y = mixed_problem("linear", n=40)
    model = sw.LinearRegression().fit(X, y)
    records = [one | {f"note{at % 3}": [1, [2]]} for at, one in enumerate(X.to_dict("records"))]
    assert_array_equal(model.predict(records), model.predict(X))
    for record in (records[0], collections.OrderedDict(records[0])):
        assert_array_equal(model.predict(record), model.predict(X[:1]))
    assert_array_equal(model.predict(X.to_dict("list") | {"source": "web"}), model.predict(X))
    del records[7]["size"]
    with pytest.raises(ValueError, match="record 7 of X has no key 'size'"):
        model.predict(records)


@pytest.mark.parametrize(
    "convert", [lambda X: X.to_dict("records"), lambda X: X.to_dict("series"), pa.record_batch]
)
def test_importance_is_the_same_for_any_container(convert):
    X, y = mixed_problem("linear", n=40)
    model = sw.LinearRegression().fit(X, y)
    found, expected = (
        sw.permutation_importance(model, table, y, random_state=0) for table in (convert(X), X)
    )
    assert_array_equal(found["importance"], expected["importance"])


def test_only_an_enum_of_polars_is_ordered():
    frame = pl.DataFrame({"a": [*"yx"], "b": [*"yx"]})
    frame = frame.cast({"a": pl.Categorical, "b": pl.Enum([*"yzx"])})
    schema = full_tree().fit(frame, [0, 1]).schema_
    assert schema["kind"].tolist() == ["category", "ordered"]
    assert schema["levels"].tolist() == [[*"xy"], [*"yzx"]]


def test_arrow_chunks_may_overflow_their_index_type_together():
    narrow = pa.dictionary(pa.int8(), pa.string())
    chunks = [pa.array([f"{part}{at}" for at in range(100)], narrow) for part in "ab"]
    table = pa.table({"x": pa.chunked_array(chunks)})
    assert_array_equal(full_tree().fit(table, range(200)).predict(table), range(200))


def test_a_label_that_is_also_a_position_is_refused_and_a_mask_works():
    X = pd.DataFrame(np.arange(6).reshape(2, 3), columns=[1, 2, 3])
    with pytest.raises(ValueError, match="position of column '2' but the label of another"):
        full_tree(categorical_features=[1]).fit(X, [0, 1])
    for declared in (["3"], [3], [False, False, True], X.columns == 3):
        schema = full_tree(categorical_features=declared).fit(X, [0, 1]).schema_
        assert schema["kind"].tolist() == ["number", "number", "category"]
    with pytest.raises(ValueError, match="mask of length 2"):
        full_tree(categorical_features=[True, False]).fit(X, [0, 1])


def test_booleans_are_known_in_any_container():
    X = pd.DataFrame({"flag": [True, False], "size": [0.0, 1.0]})
    for form in (X, X.convert_dtypes(), pl.from_pandas(X), pa.table(X), X.values.tolist()):
        assert full_tree().fit(form, [0, 1]).schema_["kind"].tolist() == ["boolean", "number"]


def test_one_long_text_does_not_widen_the_others():
    texts = ["a", "b"] * 5000 + ["c" * 5000]
    tracemalloc.start()
    try:
        for X in ({"x": texts}, [[text] for text in texts]):
            sw.NaiveBayes().fit(X, texts).score(X, texts)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    # Padded to the longest, the texts would take 200 MB.
    assert peak < 10e6


@pytest.mark.parametrize("seed", range(3))
def test_rows_read_by_cell_equal_rows_read_by_column(seed):
    rng = np.random.default_rng(seed)
    n = 40
    X = pd.DataFrame(
        {
            "float": rng.normal(size=n).astype("f4"),
            "integer": pd.array(rng.integers(0, 9, n), "Int64"),
            "flag": pd.array(rng.random(n) < 0.5, "boolean"),
            "text": rng.choice([*"abc"], n),
            "grade": pd.Categorical(rng.integers(0, 3, n), [2, 1, 0], ordered=True),
            "time": rng.integers(0, 2 * 10**15, n).astype("M8[us]"),
            "span": rng.integers(-(10**12), 10**12, n).astype("m8[us]"),
        }
    ).mask(rng.random((n, 7)) < 0.2)
    schema, columns = _input.learn(X)
    forms = [X[:9], pa.table(X)[:9], X[:9].to_dict("records"), X[:9].to_numpy(object)]
    for form in forms:
        matrix = _input.encode(form, schema, "")
        assert isinstance(matrix, np.ndarray)
        assert_array_equal(matrix, np.transpose(columns)[:9])


def test_a_fold_has_the_levels_of_the_whole_table():
    X = mixed_problem("linear", n=30)[0].assign(code=np.arange(30) // 4, rare=["r"] + ["c"] * 29)
    schema, columns = _input.learn(X[5:], ["code"], _input.WholeTable(X))
    expected_schema, expected = _input.learn(X, ["code"])
    assert schema.columns == expected_schema.columns
    assert_array_equal(columns, np.array(expected)[:, 5:])


@pytest.mark.parametrize("labels", [np.array([3, 7, 999], "u2"), np.array([False, True]), [-1, 5]])
def test_many_whole_labels_come_back_in_their_own_type(labels):
    y = np.resize(labels, 3000)
    predicted = sw.DecisionTreeClassifier().fit(y.reshape(-1, 1) * 1.0, y).predict(y[:, None] * 1.0)
    assert predicted.dtype == y.dtype and predicted.tolist() == y.tolist()


def test_a_few_rows_under_a_multiindex_are_read_by_name():
    names = pd.MultiIndex.from_product([["a"], ["x", "z"]])
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 2)), columns=names)
    model = sw.LinearRegression().fit(frame, frame.to_numpy() @ [2, 1])
    assert_allclose(model.predict(frame.iloc[:2, ::-1]), frame[:2].to_numpy() @ [2, 1])
