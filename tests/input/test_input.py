"""Data as users have it gives the same model as clean data, or an error that names the cause."""

import datetime
import decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sapwood as sw
from numpy.testing import assert_allclose, assert_array_equal
from support import (
    CLASSIFIERS,
    MODELS,
    USE_MISSING,
    WEIGHTED,
    column,
    full_tree,
    mixed_problem,
    numeric_problem,
    outputs,
    run_python,
)

every_model = pytest.mark.parametrize("name", MODELS)


@every_model
def test_any_layout_or_dtype_gives_the_same_model(name, tmp_path):
    X, y = numeric_problem(name)
    expected = outputs(MODELS[name]().fit(X, y), X)
    np.save(tmp_path / "X.npy", X)
    unaligned = np.frombuffer(b"\0" + X.tobytes(), offset=1).reshape(X.shape)
    forms = [
        np.asfortranarray(X),
        np.repeat(X, 2, axis=1)[:, ::2],
        X[::-1].copy()[::-1],
        unaligned,
        X.tolist(),
        np.ma.array(X),
    ]
    forms += [X.astype(t) for t in ("f4", "f2", "u1", "i1", "u2", "i8", ">f8", ">i4", "g", object)]
    forms += [
        np.load(tmp_path / "X.npy", mmap_mode="r"),
        pd.DataFrame(X),
        pl.DataFrame(X),
        pd.DataFrame(X).convert_dtypes(),
    ]
    for form in forms:
        assert_array_equal(outputs(MODELS[name]().fit(form, y), form), expected)


@every_model
def test_any_library_of_frames_gives_the_same_model(name):
    X, y = mixed_problem(name)
    if name in USE_MISSING:
        X = X.mask(np.random.default_rng(0).random(X.shape) < 0.1).astype({"new": "boolean"})
    model = MODELS[name]().fit(X, y)
    plain = X.astype(object).where(X.notna(), None)
    arrow, polars = pa.Table.from_pandas(X), pl.from_pandas(X)
    forms = [
        plain,
        X.convert_dtypes(),
        X.convert_dtypes(dtype_backend="pyarrow"),
        X.astype({"colour": "category"}),
        arrow,
        polars,
    ]
    forms += [
        polars.cast({"colour": pl.Categorical}),
        pa.Table.from_pandas(X.astype({"colour": "category"})),
        plain.to_dict("list"),
        plain.to_numpy(),
        plain.to_numpy().tolist(),
    ]
    for form in forms:
        assert_array_equal(outputs(MODELS[name]().fit(form, y), form), outputs(model, X))
        assert_array_equal(outputs(model, form), outputs(model, X))
    assert model.feature_names_in_.tolist() == ["size", "colour", "new"]


@every_model
def test_the_model_and_the_users_arrays_are_independent(name):
    X, y = numeric_problem(name)
    X_given, y_given = X.copy(), y.copy()
    model = MODELS[name]().fit(X_given, y_given)
    before = outputs(model, X)
    assert_array_equal(X_given, X)
    X_given[:], y_given[:] = 0, 0
    assert_array_equal(outputs(model, X), before)


@every_model
def test_units_and_origin_change_nothing(name):
    X, y = numeric_problem(name)
    moved = X * [2.0**-600, 2.0**-30, 2.0**600, 1] + [0, 0, 0, 1.7e9]
    model = MODELS[name](**{"standardize": True} if "knn" in name else {})
    assert_allclose(outputs(model.fit(moved, y), moved), outputs(model.fit(X, y), X), atol=1e-6)


@every_model
def test_columns_are_matched_by_name(name):
    X, y = mixed_problem(name)
    for frame in (X, X.drop(columns="colour")):
        model = MODELS[name]().fit(frame, y)
        assert_array_equal(
            outputs(model, frame.iloc[:, ::-1].assign(extra=1)), outputs(model, frame)
        )
        assert_array_equal(
            outputs(model, frame.assign(extra=[[1]] * len(X))), outputs(model, frame)
        )
        with pytest.raises(ValueError, match=r"lacks.*'size'"):
            model.predict(frame.drop(columns="size"))
        with pytest.raises(ValueError, match="'size' held numbers in training, but now holds text"):
            model.predict(frame.assign(size="large"))
    with pytest.raises(ValueError, match="'colour' held text in training, but now holds numbers"):
        MODELS[name]().fit(X, y).predict(X.assign(colour=1))


@every_model
def test_unusable_cells_are_named(name):
    X, y = mixed_problem(name, n=3000)
    model = MODELS[name]().fit(X, y)
    faults = [("size", np.inf, "infinite")]
    faults += (
        []
        if name in USE_MISSING
        else [
            ("size", np.nan, "missing"),
            ("colour", None, "missing"),
            ("colour", "pink", "unseen"),
        ]
    )
    for where, value, word in faults:
        bad = X.copy()
        bad.loc[[1700, 2900], where] = value
        for action in [model.predict] + (
            [] if word == "unseen" else [lambda bad: model.fit(bad, y)]
        ):
            with pytest.raises(ValueError, match=f"'{where}' has .*{word}.* in row 1700"):
                action(bad)
    assert_array_equal(outputs(model, X), outputs(MODELS[name]().fit(X, y), X))


@every_model
def test_malformed_input_is_refused(name):
    X, y = numeric_problem(name)
    gap = np.where(np.arange(len(y)) == 7, np.nan, y)
    cases = [
        (X[:, 0], y, "Reshape"),
        (X[:0], y[:0], "0 sample"),
        (X[:, :0], y, "0 feature"),
        (X, y[:-1], "rows"),
        (X, gap, "row 7"),
        (X, np.column_stack([y, y]), "several targets"),
        (X * 1j, y, "Complex"),
        ([[1, 2], [3]], [0, 1], "differ in length"),
        (pd.DataFrame(X, columns=[*"abca"]), y, "'a'"),
        (pl.DataFrame(X).lazy(), y, "lazy"),
    ]
    for features, target, message in cases:
        with pytest.raises((ValueError, TypeError), match=message):
            MODELS[name]().fit(features, target)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (["1.5", "?", "2", "7"], "mostly numbers.*'\\?'"),
        ([1.5, "?", 2, 7], "mostly numbers"),
        (["1,5", "2,25"], "mostly numbers.*'1,5'"),
        (["$12.50", "$1,300", "-$4"], r"mostly numbers.*\$"),
        (["12.5%", "3 %"], "mostly numbers.*%"),
        (["1 200", "13\u202f450,5", "(7)"], "mostly numbers"),
        (["1.5", "NA", "N/A"], "mostly numbers.*'N/A'.*missing value"),
        (["03/15/2020", "3/16/20 10:00"], "dates.*'03/15/2020'"),
        (["15.03.2020", "16.03.2020"], "dates"),
        (["15-Mar-20", "March 16, 2020", "Tue, 17 Mar 2020"], "dates"),
        ([f"{i}.5 kg" for i in range(60)], "unit"),
        (["2020-01-31", "2021-02-01T10:00"], "dates"),
        ([f"id{i}" for i in range(120)], "id"),
    ],
)
def test_text_that_is_not_categories_is_refused_unless_declared(values, cause):
    X = pd.DataFrame({"odd": pd.Series(values * (120 // len(values)), dtype=object)})
    y = np.arange(120) % len(values)
    with pytest.raises(ValueError, match=f"'odd' is text.*{cause}"):
        full_tree().fit(X, y)
    assert full_tree(categorical_features=["odd"]).fit(X, y).score(X, y) == 1
    assert full_tree().fit(X.astype("category"), y).n_leaves_ == len(values)


@pytest.mark.parametrize(
    "levels",
    [
        ["10-19", "20-29"],
        ["$0-10", "$10+"],
        ["36 months", "60 months"],
        ["May", "June"],
        ["4WD"],
        ["2", "3", "4", "5more"],
        ["0", "1", "2", "3+"],
        ["<1", "1", "2"],
    ],
)
def test_bands_and_names_are_categories(levels):
    assert full_tree().fit({"x": levels}, range(len(levels))).schema_["levels"][0] == sorted(levels)


def test_bands_are_categories_though_most_rows_hold_a_number():
    X = {"birds": ["1"] * 80 + ["2-10"] * 15 + ["11-100"] * 4 + ["Over 100"]}
    assert full_tree().fit(X, range(100)).schema_["kind"].tolist() == ["category"]
    with pytest.raises(ValueError, match=r"mostly numbers.*'90\+'"):
        full_tree().fit({"age": [*map(str, range(90)), "90+"]}, range(91))


@pytest.mark.parametrize("rows_per_level", [1.1, 2])
@every_model
def test_a_near_id_is_refused_or_does_no_worse_than_a_constant(name, rows_per_level):
    X, y = mixed_problem(name, n=1200)
    codes = np.random.default_rng(0).permutation(600) // rows_per_level
    X["ticket"] = [f"t{code:.0f}" for code in [*codes, *codes]]
    model = MODELS[name]()
    if model._text_use() == "levels":
        with pytest.raises(ValueError, match=r"'ticket' is text that has \d+ levels in 600 rows"):
            model.fit(X[:600], y[:600])
    else:
        constant = max(np.mean(y == "yes"), np.mean(y == "no")) if name in CLASSIFIERS else 0
        assert model.fit(X[:600], y[:600]).score(X[600:], y[600:]) > constant


def test_the_message_names_the_cause_for_mixed_dicts_and_named_weights():
    X = {"lstat": [5.0, 10, 15], "rm": [6.0, 7, 5]}
    model = sw.LinearRegression().fit(X, [1, 2, 4])
    with pytest.raises(ValueError, match="'rm' is one value, but 'lstat' has 3"):
        model.predict(X | {"rm": 6})
    with pytest.raises(ValueError, match="sample_weight is the text 'Freq': pass the column"):
        model.fit(X, [1, 2, 4], sample_weight="Freq")


def test_pandas_needs_no_pyarrow():
    code = """
        import sys
        sys.modules["pyarrow"] = None
        import pandas as pd, sapwood as sw
        X = pd.DataFrame({"text": ["a", "b", None] * 9, "day": pd.Timestamp("2020", tz="UTC")})
        X["level"] = X["text"].astype("category")
        tree = sw.DecisionTreeRegressor(min_samples_split=2).fit(X, [1, 2, 3] * 9)
        print(tree.predict(X)[:3])
    """
    assert run_python(code) == "[1. 2. 3.]"


def test_numbers_declared_as_categories():
    X, y = column([10, 20, 30] * 2), [0, 9, 1] * 2
    model = sw.LinearRegression(categorical_features=[0]).fit(X.astype(int), y)
    assert model.coefficients_["term"].tolist() == ["(Intercept)", "x020", "x030"]
    assert_allclose(model.predict(X), y, atol=1e-12)
    with pytest.raises(ValueError, match="categorical_features has 'z'"):
        sw.LinearRegression(categorical_features=["z"]).fit(X, y)


def test_dates_and_durations_are_days_in_any_unit():
    moments = pd.Series(
        pd.to_datetime(["1970-01-02 12:00", "1969-12-31 00:00", "2020-03-01 06:00"])
    )
    days = [1.5, -1, 18322.25]
    spans = moments - pd.Timestamp(0)
    aware = moments.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    for series in (moments, spans, aware):
        model = sw.LinearRegression().fit(series.to_frame("t"), days)
        assert_allclose([model.intercept_, *model.coef_], [0, 1], atol=1e-9)
        frames = [series.dt.as_unit(unit).to_frame("t") for unit in ("s", "ms", "ns")]
        for frame in [
            *frames,
            frames[2].astype(object),
            pl.from_pandas(frames[1]),
            pa.Table.from_pandas(frames[0]),
        ]:
            assert_array_equal(model.predict(frame), model.predict(frames[0]))
        with pytest.raises(ValueError, match="now holds numbers"):
            model.predict({"t": days})
    dates = [datetime.date(2020, 1, 1), datetime.date(2020, 1, 3), None, None]
    for frame in (
        pl.DataFrame({"t": dates}),
        pa.table({"t": dates}),
        pd.DataFrame({"t": pd.to_datetime(dates)}),
        {"t": dates},
    ):
        assert "t < 2020-01-02" in full_tree().fit(frame, [0, 1, 9, 9]).nodes_["rule"]


def test_decimals_intervals_and_empty_columns():
    X = pd.DataFrame(
        {
            "price": [decimal.Decimal("1.5"), decimal.Decimal(3)] * 3,
            "band": pd.cut(range(6), 3),
            "blank": None,
        }
    )
    model = full_tree().fit(X, range(6))
    assert model.score(X, range(6)) == 1
    assert np.isfinite(model.predict(X.assign(band=np.nan, price=None))).all()


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_labels_come_back_as_they_went_in(name):
    X, codes = numeric_problem(name)
    expected = CLASSIFIERS[name]().fit(X, codes > 0).predict(X).astype(int)
    for pair in (
        np.array(["a", "b"]),
        np.array(["a", "b"], object),
        np.array([False, True]),
        np.array([-3, 2**40]),
        np.array([1, 2], "u1"),
        np.array([1.0, 7.0]),
    ):
        predicted = CLASSIFIERS[name]().fit(X, pair[(codes > 0).astype(int)]).predict(X)
        assert predicted.dtype == pair.dtype and predicted.tolist() == pair[expected].tolist()
    for y in (pd.Series(codes > 0).astype(t) for t in ("Int64", "boolean", object, "category")):
        assert_array_equal(CLASSIFIERS[name]().fit(X, y).predict(X), expected)
    with pytest.raises(ValueError, match="continuous"):
        CLASSIFIERS[name]().fit(X, codes + 0.5)
    with pytest.raises(ValueError, match="mixes text"):
        CLASSIFIERS[name]().fit(X, [1, "1"] * 100)


@pytest.mark.parametrize("y", [[1, 1, 1, 0], [0, 0, 0, 1]])
def test_probability_columns_are_sorted(y):
    tree = sw.DecisionTreeClassifier().fit(np.zeros((4, 1)), y)
    assert (tree.classes_.tolist(), tree.predict_proba([[0]])[0, 1]) == ([0, 1], np.mean(y))


@pytest.mark.parametrize("name", WEIGHTED)
def test_a_zero_weight_equals_dropping_the_row(name):
    X, y = numeric_problem(name)
    weights = np.random.default_rng(0).choice([0, 0.5, 1.25], len(y))
    y = np.where((weights == 0) & (X[:, 0] < 30), -1, y)
    weighted, dropped = (
        MODELS[name]().fit(X, y, weights),
        MODELS[name]().fit(X[weights > 0], y[weights > 0], weights[weights > 0]),
    )
    expected = outputs(dropped, X)
    if hasattr(weighted, "classes_"):
        # The label that has no weight keeps its place.
        assert weighted.classes_.tolist() == [-1, 0, 1, 2]
        expected = np.column_stack([np.zeros(len(X)), expected])
    assert_allclose(outputs(weighted, X), expected, atol=1e-9)


@pytest.mark.parametrize("name", [name for name in WEIGHTED if "forest" not in name])
def test_whole_weights_equal_repeats_and_equal_weights_equal_none(name):
    X, y = mixed_problem(name)
    params = {"min_samples_split": 2, "max_depth": 4} if "tree" in name else {}
    if "boosting" in name:
        params = {"min_samples_leaf": 1, "max_depth": 2, "subsample": 1.0}
        # So few values that each has a bin. Otherwise the edges follow the rows, not their weights.
        X["size"] = X["size"].round(1)
    model, counts = (
        MODELS[name]().set_params(**params),
        np.random.default_rng(0).integers(1, 4, len(y)),
    )
    repeated = outputs(model.fit(X.loc[X.index.repeat(counts)], y.repeat(counts)), X)
    assert_allclose(outputs(model.fit(X, y, counts), X), repeated, atol=1e-9)
    assert_allclose(
        outputs(model.fit(X, y, np.full(len(y), 1 / len(y))), X),
        outputs(model.fit(X, y), X),
        atol=1e-9,
    )


@pytest.mark.parametrize(
    "weights", [[1, -1, 1], [1, np.nan, 1], [0, 0, 0], [1, 1], 2.0, [1e308] * 3]
)
def test_bad_weights_are_refused(weights):
    with pytest.raises(ValueError, match="sample_weight"):
        full_tree().fit(column(range(3)), range(3), weights)


def test_records():
    X, y = mixed_problem("linear")
    model = sw.LinearRegression().fit(X.to_dict("records"), y)
    assert_array_equal(model.predict(X.iloc[3].to_dict()), model.predict(X)[3:4])


def test_large_integers_stay_distinct_as_levels():
    ids = [2**53 + 1, 2**53 + 2, 2**53, 2**53 + 3]
    forms = [
        pd.DataFrame({"a": ids}),
        pa.table({"a": ids}),
        pl.DataFrame({"a": ids}),
        {"a": ids},
        {"a": pd.Categorical(ids)},
    ]
    for form in forms:
        tree = full_tree(categorical_features=["a"]).fit(form, range(4))
        assert all(tree.predict(other).tolist() == [0, 1, 2, 3] for other in forms)
        assert tree.predict(pl.DataFrame({"a": [*ids, None]}))[:4].tolist() == [0, 1, 2, 3]


def test_arrow_dictionaries():
    gappy = pa.chunked_array([pa.array(["b", None, "a", "b"]).dictionary_encode()])
    with pytest.raises(ValueError, match=r"y is missing.* in row 1"):
        sw.DecisionTreeClassifier().fit(column(range(4)), gappy)
    X = pd.DataFrame({"x": pd.arrays.ArrowExtensionArray(gappy)})
    assert full_tree().fit(X, [0, 1, 2, 0]).predict(X).tolist() == [0, 1, 2, 0]


def test_a_mask_hides_text_and_a_date_among_text_is_a_level():
    X = {"x": np.ma.array(["a", "b", datetime.date(2020, 1, 1), "c"], object, mask=[0, 1, 0, 0])}
    tree = full_tree().fit(X, range(4))
    assert "b" not in tree.schema_["levels"][0] and tree.score(X, range(4)) == 1


def test_a_mask_hides_a_date():
    dates = np.ma.array(np.arange(4).astype("datetime64[D]"), mask=[0, 1, 0, 1])
    assert "t is missing" in full_tree().fit({"t": dates}, [0, 1, 0, 1]).nodes_["rule"]
