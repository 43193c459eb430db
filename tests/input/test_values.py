"""A value is read as its column's trained kind where that is unambiguous, and else refused."""

import datetime
import decimal
import io
import unicodedata
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sapwood as sw
from numpy.testing import assert_allclose, assert_array_equal
from pyarrow import csv
from support import full_tree

pytestmark = pytest.mark.filterwarnings("error::sapwood.CategoryWarning")


def predictions(model, name, values):
    """The same for each record alone, which is read by cell, and for many rows."""
    alone = [model.predict({name: value})[0] for value in values]
    assert model.predict({name: values * 20}).tolist() == alone * 20
    return alone


def test_a_level_is_found_in_another_case_spacing_or_unicode_form():
    tree = full_tree().fit({"x": ["Red", "Blue", "Crème brûlée"]}, [0, 1, 2])
    decomposed = unicodedata.normalize("NFD", "CRÈME  brûlée")
    assert predictions(tree, "x", ["red", "Blue ", decomposed]) == [0, 1, 2]


def test_lookalike_levels_stay_apart_with_a_warning():
    with pytest.warns(sw.CategoryWarning, match="'Red' and 'red' in 'x'"):
        tree = full_tree().fit({"x": ["Red", "red", "blue"]}, [0, 1, 2])
    assert predictions(tree, "x", ["Red", "red", "BLUE"]) == [0, 1, 2]
    with pytest.warns(sw.CategoryWarning, match="'RED'"):
        tree.predict({"x": "RED"})


@pytest.mark.parametrize("model", [sw.DecisionTreeClassifier(), sw.NaiveBayes()])
def test_unseen_levels_get_one_warning_at_the_callers_line(model):
    model.fit({"a": [*"pq"], "b": [*"rs"]}, [0, 1])
    with warnings.catch_warnings(record=True, action="always") as caught:
        model.predict({"a": [*"pyzz"], "b": [*"rsrt"]})
    (warning,) = caught
    assert str(warning.message).endswith("'a' in 3 rows ('y', 'z'), 'b' in 1 row ('t')")
    assert warning.filename == __file__
    model.predict({"a": pd.Categorical(["p"], ["p", "unused"]), "b": ["r"]})


def test_a_refused_level_is_named():
    model = sw.LinearRegression().fit({"x": [*"abab"]}, [0, 1, 0, 1])
    with pytest.raises(ValueError, match=r"'x' has the unseen level 'c' in row 1.*impute"):
        model.predict({"x": [*"acd"]})


READERS = {
    "pandas": pd.read_csv,
    "polars": pl.read_csv,
    "pyarrow": csv.read_csv,
}


@pytest.mark.parametrize("spelling", ["", "NA", "N/A", "None"])
@pytest.mark.parametrize("trainer", READERS)
def test_one_csv_gives_the_same_predictions_whoever_reads_it(spelling, trainer):
    cells = [f"a,{spelling},0", "b,true,1", f"{spelling},false,2", "a,true,3", "b,false,4"]
    text = "\n".join(["x,flag,y", *cells * 4]).encode()
    tables = {name: read(io.BytesIO(text)) for name, read in READERS.items()}
    training = tables[trainer]
    tree = full_tree().fit({"x": training["x"], "flag": training["flag"]}, training["y"])
    for table in tables.values():
        assert tree.predict(table).tolist() == [0, 1, 2, 3, 4] * 4
        assert tree.predict(table[:5]).tolist() == [0, 1, 2, 3, 4]


def test_a_missing_value_and_its_spelling_stay_apart_where_training_saw_both():
    tree = full_tree().fit({"x": ["NA", None, "EU"]}, [0, 1, 2])
    assert predictions(tree, "x", ["NA", None, "EU"]) == [0, 1, 2]
    model = sw.LinearRegression().fit({"x": ["none", "some"] * 2}, [0, 1, 0, 1])
    with pytest.raises(ValueError, match="missing value"):
        model.predict({"x": None})


def test_text_is_read_as_numbers_booleans_and_dates():
    numbers = full_tree().fit({"x": [36, 0.5, None]}, [0, 1, 2])
    assert predictions(numbers, "x", ["36", " 5e-1", "NA", "", 36]) == [0, 1, 2, 2, 0]
    flags = full_tree().fit({"x": [False, True]}, [0, 1])
    assert predictions(flags, "x", ["TRUE", "false", "1", False]) == [1, 0, 1, 0]
    days = [datetime.date(2020, 1, 5), datetime.date(2020, 1, 7)]
    line = sw.LinearRegression().fit({"day": days}, [5, 7])
    assert_allclose(predictions(line, "day", ["2020-01-05", "2020-01-06T12:00"]), [5, 6.5])
    for text in ("1,200", "1_0", "0x1f", "١٢"):
        with pytest.raises(ValueError, match=f"'x' held numbers.*'{text}'"):
            numbers.predict({"x": text})


def test_numbers_and_their_text_name_the_same_level():
    codes = full_tree(categorical_features=["x"]).fit({"x": [7, 8]}, [0, 1])
    assert predictions(codes, "x", ["8", "07", "8.0"]) == [1, 0, 1]
    texts = full_tree(categorical_features=["x"]).fit({"x": ["01", "2", "3+"]}, [0, 1, 2])
    assert predictions(texts, "x", [1, 2.0]) == [0, 1]
    assert predictions(texts, "x", ["1", "2"]) == [0, 1]
    with pytest.warns(sw.CategoryWarning, match="'001'"):
        texts.predict({"x": ["001"]})


def test_all_bad_columns_are_reported_at_once():
    X = {"age": [1, 2], "day": np.array([0, 1], "M8[D]"), "town": ["a", "b"]}
    tree = full_tree().fit(X, [0, 1])
    with pytest.raises(ValueError, match=r"(?s)3 columns.*'old'.*'01/02/2020'.*'town'.*\(4\)"):
        tree.predict({"age": "old", "day": "01/02/2020", "town": 4})
    with pytest.raises(ValueError, match=r"(?s)2 columns.*'\$1'.*'1/2/2020'"):
        tree.fit({"a": ["$1", "$2"], "b": ["1/2/2020", "1/3/2020"]}, [0, 1])
    with pytest.raises(ValueError, match=r"'age' \(it has 'Age'\)"):
        tree.predict({"Age": 1, "day": None, "town": "a"})


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.table])
@pytest.mark.parametrize("n_rows", [2, 40])
def test_zoned_and_naive_times_do_not_mix(convert, n_rows, tmp_path):
    naive = pd.DataFrame({"t": pd.date_range("2020", periods=n_rows, freq="h")})
    zoned = naive.assign(t=naive["t"].dt.tz_localize("Asia/Tokyo"))
    for trained, other in ((zoned, naive), (naive, zoned)):
        full_tree().fit(convert(trained), range(n_rows)).save(tmp_path / "model")
        tree = sw.load(tmp_path / "model")
        assert_array_equal(tree.predict(trained.astype(str)), range(n_rows))
        for table in (convert(other), other.astype(str)):
            with pytest.raises(ValueError, match=r"'t' held times with.* a time zone.*20"):
                tree.predict(table)


def test_hashed_ids_are_exact_or_refused():
    ids = [2**63 + 1, 2**63 + 2, 2**64 - 1, 5]
    unsigned = np.array(ids, np.uint64)
    forms = [{"a": unsigned}, {"a": ids}, pd.DataFrame({"a": pd.array(ids, "UInt64")})]
    forms += [pl.DataFrame({"a": unsigned}), pa.table({"a": unsigned}), [[one] for one in ids]]
    forms += [pa.table({"a": [decimal.Decimal(one) for one in ids]})]
    for form in forms:
        tree = full_tree(categorical_features=[0]).fit(form, range(4))
        assert all(tree.predict(other).tolist() == [0, 1, 2, 3] for other in forms)
    assert predictions(tree, "a", [str(one) for one in ids]) == [0, 1, 2, 3]
    with pytest.raises(ValueError, match="lost digits"):
        tree.predict({"a": unsigned.astype(float)})
    with pytest.raises(ValueError, match="64 bits"):
        tree.fit({"a": [2**64, 2**64 + 1]}, [0, 1])
    beside_floats = [[2**53 + row, 0.5] for row in range(4)]
    assert tree.fit(beside_floats, range(4)).n_leaves_ == 4
    labels = full_tree(sw.DecisionTreeClassifier).fit(np.eye(4), unsigned).predict(np.eye(4))
    assert labels.tolist() == ids


def test_long_integers_stay_apart_as_groups():
    groups = np.array([2**53, 2**53 + 1] * 2, dtype=object)
    assert sw.LeaveOneOut().get_n_splits(np.eye(4), groups=groups) == 2


def test_arrow_decimals_are_the_nearest_floats():
    texts = [f"{cents / 100:.2f}" for cents in range(1, 400)]
    table = pa.table({"x": [decimal.Decimal(text) for text in texts]})
    model = sw.KNeighborsRegressor(1).fit({"x": [float(text) for text in texts]}, range(399))
    for form in (table, pl.from_arrow(table)):
        assert not model.kneighbors(form)[0].any()


@pytest.mark.parametrize("labels", [[b"a", b"b"], np.array([b"a", b"b"])])
def test_bytes_are_refused_as_labels(labels):
    with pytest.raises(ValueError, match=r"bytes \(b'a'\): decode"):
        sw.NaiveBayes().fit([[0], [1]], labels)
