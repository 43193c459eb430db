"""Text from a file is read by one set of rules, in training and at prediction."""

import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import sapwood as sw
from numpy.testing import assert_allclose, assert_array_equal
from sapwood._input import CellError, FileTable, Notation
from sapwood._input.levels import FalseCategoryError
from support import full_tree

pytestmark = pytest.mark.filterwarnings("error::sapwood.CategoryWarning")


def table(cells, **notation):
    return FileTable(pa.table({"x": cells}), Notation(**notation))


def days(*texts):
    times = pd.to_datetime(list(texts), format="ISO8601", utc=True)
    return (times - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)


def refusal(X):
    with pytest.raises(FalseCategoryError) as caught:
        full_tree().fit(X, range(len(X)))
    return caught.value.found[0]


@pytest.mark.parametrize(
    ("cells", "notation", "expected"),
    [
        (["00", "23", "+3", "01.5", " 1e2 ", "NA", ""], {}, [0, 23, 3, 1.5, 100, np.nan, np.nan]),
        (
            ["2.500", "-1.234.567,5", ",5"],
            {"decimal": ",", "thousands": "."},
            [2500, -1234567.5, 0.5],
        ),
        (["1,200.5", "12,34,567"], {"thousands": ","}, [1200.5, 1234567]),
        (["1 200,5", "3\u202f000"], {"decimal": ",", "thousands": " "}, [1200.5, 3000]),
        (["-999", "-999.0", "?", "7"], {"missing": ["-999", "?"]}, [np.nan, np.nan, np.nan, 7]),
    ],
)
def test_numbers_are_read_alike_in_training_and_at_prediction(cells, notation, expected, tmp_path):
    X = table(cells, **notation)
    assert_array_equal(X.column(0).values, expected)
    full_tree().fit(X, np.nan_to_num(expected, nan=-5)).save(tmp_path / "model")
    tree = sw.load(tmp_path / "model")
    for form in (table(cells), {"x": cells}, pa.table({"x": cells * 9})[: len(cells)]):
        assert_array_equal(tree.predict(form), np.nan_to_num(expected, nan=-5))
    assert [tree.predict({"x": cell})[0] for cell in cells] == tree.predict(X).tolist()


def test_an_option_overrides_the_saved_notation_and_a_misplaced_mark_is_refused():
    line = sw.LinearRegression().fit(
        table(["1.000", "2,5"], decimal=",", thousands="."), [1000, 2.5]
    )
    assert_allclose(line.predict(table(["2.500"])), [2500])
    assert_allclose(line.predict(table(["2.500"], decimal=".")), [2.5])
    for text in ("2.5", "0.500", "1.2345"):
        with pytest.raises(CellError, match=f"'{text}'"):
            line.predict(table([text]))


def test_a_numeric_marker_also_matches_typed_numbers():
    tree = full_tree().fit(table([-999.0, 1.0, 2.0], missing=["-999"]), [9, 1, 2])
    assert "missing" in tree.summary()
    for form in ({"x": -999}, {"x": None}, {"x": np.full(40, -999)}, np.full((40, 1), -999.0)):
        assert tree.predict(form)[0] == 9
    assert tree.predict({"x": -998}) == 1


@pytest.mark.parametrize(
    ("cells", "notation", "expected"),
    [
        (["2020-1-1", "2020-01-02 9:00:00"], {}, ["2020-01-01", "2020-01-02T09:00"]),
        (["2020-01-05T09", "2020/01/06 1:30 PM"], {}, ["2020-01-05T09:00", "2020-01-06T13:30"]),
        (
            ["2020-01-01 10:00:00 UTC", "2020-01-01T10:00+0200"],
            {},
            ["2020-01-01T10:00", "2020-01-01T08:00"],
        ),
        (["13/02/2024", "01/03/2024 10:00"], {}, ["2024-02-13", "2024-03-01T10:00"]),
        (["02/13/99", "03/01/24"], {}, ["1999-02-13", "2024-03-01"]),
        (["15.03.2020", "1.4.2020"], {}, ["2020-03-15", "2020-04-01"]),
        (["15-Mar-20", "01-APR-20"], {}, ["2020-03-15", "2020-04-01"]),
        (["March 16, 2020", "Apr 1, 2020"], {}, ["2020-03-16", "2020-04-01"]),
        (
            ["01/02/2024", "01/02/2024 10:00"],
            {"date_format": "%m/%d/%Y"},
            ["2024-01-02", "2024-01-02T10:00"],
        ),
        (
            ["01/02/2024", "01/02/2024 10:00:05"],
            {"date_format": "%d/%m/%Y %T"},
            ["2024-02-01", "2024-02-01T10:00:05"],
        ),
        (
            ["01.02.2024 10:00 +0100", "01.02.2024 12:00 -0100"],
            {"date_format": "%d.%m.%Y %H:%M %z"},
            ["2024-02-01T09:00", "2024-02-01T13:00"],
        ),
        (["20240102", "20240103"], {"date_format": "%Y%m%d"}, ["2024-01-02", "2024-01-03"]),
        (["25/03/40", "25/03/05"], {"first_year": 1930}, ["1940-03-25", "2005-03-25"]),
    ],
)
def test_whatever_training_reads_as_a_date_prediction_reads_alike(cells, notation, expected):
    X = table(cells, **notation)
    assert X.column(0).kind == "date"
    assert_allclose(X.column(0).values, days(*expected), rtol=1e-15)
    line = pickle.loads(pickle.dumps(sw.LinearRegression().fit(X, [0, 1])))
    assert_allclose([line.predict({"x": cell})[0] for cell in cells], [0, 1], atol=1e-6)
    assert_allclose(line.predict(table(cells)), [0, 1], atol=1e-6)


@pytest.mark.parametrize(
    ("cells", "notation", "holds", "shown"),
    [
        (["01/02/2024", "03/04/2024"], {}, "ambiguous dates", "%d/%m/%Y or %m/%d/%Y"),
        (["25/03/40", "25/03/99"], {}, "two-digit years", "25/03/40"),
        (["25/03/40", "25/03/99"], {"date_format": "%d/%m/%y"}, "two-digit years", "25/03/40"),
        (["2020-01-01", "2020-01-02", "infinity"], {}, "dates", "infinity"),
        (["2020-01-01 10:00", "2020-01-01 11:00 BST"], {}, "dates", "BST"),
        (["2020-01-01 11:00 BST"] * 2, {"date_format": "%F %R %Z"}, "dates", "BST"),
        (["2020-01-01 10:00", "2020-01-01 11:00Z"], {}, "dates", "2020"),
        (["05/01/20", "06/01/20"], {"date_format": "%d/%m/%Y"}, "dates", "05/01/20"),
        (["01234", "56789"], {}, "codes", "01234"),
        (["1", "2", "0x1A"], {}, "numbers", "0x1A"),
        (["1,5", "2.5"], {"decimal": ","}, "numbers", "2.5"),
    ],
)
def test_doubtful_text_is_refused_with_its_cause(cells, notation, holds, shown):
    found = refusal(table(cells, **notation))
    assert found.holds == holds and shown in found.evidence


def test_a_column_with_no_day_past_12_follows_the_other_dates_even_in_part_of_the_rows():
    X = FileTable({"a": ["01/02/2024", "03/04/2024"], "b": ["01/02/2024", "12/25/2024"]})
    assert_array_equal(X.column(0).values, days("2024-01-02", "2024-03-04"))
    assert_array_equal(X.take(np.array([0])).column(1).values, days("2024-01-02"))


def test_a_doubtful_century_is_refused_at_prediction_too():
    tree = full_tree().fit(table(["25/03/99", "25/03/05"]), [0, 1])
    with pytest.raises(CellError, match=r"century.*'25/03/40'"):
        tree.predict({"x": "25/03/40"})
    assert tree.predict(table(["25/03/40"], first_year=1930)) == tree.predict({"x": "1940-03-25"})


def test_booleans_match_their_numbers():
    for trained, given in ((["TRUE", "FALSE"], ["1", "0"]), (["true", "false"], ["1.0", "0.0"])):
        tree = full_tree().fit(table([trained[0], *trained]), [1, 1, 0])
        for cells in (given, [1, 0], [True, False]):
            assert tree.predict(table(cells)).tolist() == [1, 0]
    tree = full_tree().fit(FileTable({"x": ["1", "1", "0"]}, categorical=["x"]), [1, 1, 0])
    assert tree.predict(table(["TRUE", "FALSE"])).tolist() == [1, 0]


def test_declared_columns_and_labels_keep_their_spelling():
    cells = {"a": ["1.1", "1.10", "NA"], "b": ["10", "9", "9"], "c": ["007", "010", "011"]}
    X = FileTable(cells | {"d": [" x", "x ", "None"], "e": [True, False, True]}, None, ["c"], ["a"])
    assert [X.column(at).levels for at in (0, 3)] == [["1.1", "1.10"], ["None", "x"]]
    assert X.column(2).values.tolist() == X.numbers("c").tolist() == [7, 10, 11]
    assert X.labels("a").tolist() == ["1.1", "1.10", None]
    assert (X.labels("b").dtype, X.labels("e").dtype) == (np.int64, bool)
    with pytest.raises(CellError, match=r"'d' must be numbers, but holds text \(' x'\) in row 0"):
        X.numbers("d")


def test_typed_files_keep_their_text():
    X = FileTable(pa.table({"x": ["NA", "EU"], "y": ["1", "2"]}), infer=False)
    assert [X.column(at).levels for at in (0, 1)] == [["EU", "NA"], ["1", "2"]]


def test_ids_are_found():
    n = 120
    columns = {
        "row": np.arange(1, n + 1),
        "key": np.arange(n) * 7,
        "name": [f"n{at}" for at in range(n)],
        "ticket": [f"t{at // 2}" for at in range(n)],
        "blank": [""] * n,
        "size": np.arange(n) / 2,
    }
    X = FileTable({name: list(map(str, cells)) for name, cells in columns.items()})
    expected = {
        "row": "row number",
        "key": "distinct integers",
        "name": "text id",
        "blank": "empty",
    }
    assert X.ids() == X.ids(sw.RandomForestRegressor()) == expected
    assert X.ids(sw.LinearRegression()) == expected | {"ticket": "text id"}


def test_a_file_table_is_resampled_as_a_frame_is():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"size": rng.integers(0, 99, 60) / 2, "kind": rng.choice([*"abc"], 60)})
    y = frame["size"].to_numpy() + rng.normal(size=60)
    spelt = frame.astype(str).apply(lambda cells: cells.str.replace(".", ","))
    X = FileTable(pa.table(spelt.assign(other=1)), Notation(decimal=",")).select(["size", "kind"])
    X = pickle.loads(pickle.dumps(X))
    model = sw.LinearRegression()
    assert_array_equal(*(sw.cross_val_predict(model, t, y, random_state=0) for t in (X, frame)))
    model.fit(X, y)
    found, expected = (sw.permutation_importance(model, t, y, random_state=0) for t in (X, frame))
    assert_array_equal(found["importance"], expected["importance"])
