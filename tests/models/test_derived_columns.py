"""Date parts, words, pairs and crosses, which boosting and forests make from raw columns."""

import itertools
import math
import pickle

import numpy as np
import pandas as pd
import pytest
import sapwood as sw
from boosting_cases import Classifier, Regressor
from numpy.testing import assert_allclose, assert_array_equal

pytestmark = pytest.mark.filterwarnings("ignore::sapwood.CategoryWarning")


def kinds(model):
    return set(model.derived_columns_["kind"])


def hourly(zone, n=2500):
    rng = np.random.default_rng(0)
    seconds = rng.integers(0, 2 * 365 * 24, n) * 3600
    time = pd.Series(pd.to_datetime(1_700_002_800 + seconds, unit="s", utc=True)).dt.tz_convert(
        zone
    )
    y = 5.0 * (time.dt.hour == 8) + 3.0 * (time.dt.day_of_week == 5)
    return pd.DataFrame({"time": time, "noise": rng.normal(size=n)}), y.to_numpy()


def reviews(n, words=("good", "bad", "plain"), space=" "):
    rng = np.random.default_rng(n)
    filler = [f"w{index}" if space else chr(0x4E00 + index) for index in range(300)]
    tone = rng.integers(0, 3, n)
    texts = [space.join(rng.permutation([words[own], *rng.choice(filler, 8)])) for own in tone]
    return pd.DataFrame({"review": texts, "x": rng.normal(size=n)}), tone


@pytest.mark.parametrize("zone", [None, "America/New_York", "+05:30"])
def test_a_date_gives_its_parts_in_its_own_zone(zone):
    X, y = hourly(zone)
    model = Regressor(60, learning_rate=0.3, max_features=None).fit(X[:2000], y[:2000])
    assert model.score(X[2000:], y[2000:]) > 0.99
    assert list(model.derived_columns_["name"][:2]) == ["hour(time)", "weekday(time)"]
    assert list(model.importance()["feature"]) == ["time", "noise"]
    if zone:
        elsewhere = X.assign(time=X["time"].dt.tz_convert("Asia/Tokyo"))
        assert_array_equal(model.predict(elsewhere), model.predict(X))
    table = model.partial_dependence(X, "time", 9)
    times = pd.Series(table["value"]).dt.tz_localize("UTC" if zone else None)
    assert_allclose(table["prediction"], [model.predict(X.assign(time=t)).mean() for t in times])


def test_a_monotone_date_has_no_parts():
    X, y = hourly(None, 300)
    assert not len(Regressor(3, monotonic_cst={"time": 1}).fit(X, y).derived_columns_)


@pytest.mark.parametrize("script", [{}, {"words": ["很好", "糟糕", "普通"], "space": ""}])
def test_words_predict_for_new_texts_and_are_saved(script, tmp_path):
    (X, tone), (new, truth) = reviews(900, **script), reviews(200, **script)
    new.loc[0, "review"] = None
    model = Classifier(20, learning_rate=0.3, random_state=0).fit(X, tone)
    assert model.score(new, truth) > 0.95
    assert kinds(model) == {"words"} and "words(review)" in str(model.summary())
    assert model.shap_values(new).shape == (200, 2, 3)
    model.save(tmp_path / "model")
    loaded = sw.load(tmp_path / "model")
    assert_array_equal(loaded.predict_proba(new), model.predict_proba(new))
    assert_array_equal(loaded.predict_proba(new.loc[5].to_dict()), model.predict_proba(new)[[5]])


def test_pieces_of_words_read_a_level_that_is_spelled_anew():
    rng = np.random.default_rng(0)
    jobs = np.array(["engineer", "manager", "librarian"])
    job = rng.integers(0, 3, 1500)
    titles = [f"{jobs[own]}{rng.integers(150)}" for own in job]
    model = Regressor(60, learning_rate=0.2, random_state=0).fit(
        pd.DataFrame({"title": titles}), job
    )
    found = model.predict(pd.DataFrame({"title": ["Sr. enginer", "Librarians"]}))
    assert found[0] < 0.6 and found[1] > 1.4


def test_noise_in_dates_text_ids_and_levels_is_no_worse_than_a_constant():
    rng = np.random.default_rng(0)
    X = pd.concat([hourly(None, 6000)[0], reviews(6000)[0]], axis=1)
    X["id"] = [f"u{index:05}" for index in rng.permutation(6000)]
    X["shop"] = [f"shop {code}" for code in rng.integers(0, 800, 6000)]
    y = rng.normal(size=6000)
    model = Regressor(random_state=0).fit(X[:3000], y[:3000])
    assert kinds(model) == {"calendar"}
    errors = [np.std(y[3000:] - found) for found in (model.predict(X[3000:]), 0)]
    assert errors[0] < 1.005 * errors[1]


def test_words_do_not_leak_within_a_group():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(150), 6)
    X = pd.DataFrame({"note": [f"author{own} w{row}" for row, own in enumerate(groups)]})
    y = rng.normal(size=150)[groups]
    assert kinds(Regressor(random_state=0).fit(X, y)) == {"words"}
    assert not kinds(Regressor(random_state=0).fit(X, y, groups=groups))


def diagonal(n=3500):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(1, 2, (n, 3)), columns=["a", "b", "c"])
    return X, np.sin(12 * (X["a"] - X["b"])) + 0.1 * rng.normal(size=n)


def test_a_cross_is_kept_where_it_helps_and_shared_between_its_columns():
    X, y = diagonal()
    model = Regressor(random_state=0).fit(X, y)
    best = model.derived_columns_.sort("importance", descending=True)
    assert best["name"][0] in ("a - b", "b - a") and set(best["sources"][0]) == {"a", "b"}
    assert_allclose(model.feature_importances_, [0.5, 0.5, 0], atol=0.03)
    values = model.shap_values(X[:50])
    assert_allclose(values.sum(axis=1) + model.expected_value_, model.predict(X[:50]), atol=1e-10)
    table = model.partial_dependence(X[:99], "a", 4)
    expected = [model.predict(X[:99].assign(a=value)).mean() for value in table["value"]]
    assert_allclose(table["prediction"], expected)


@pytest.mark.parametrize(
    "settings", [{"derive": False}, {"n_estimators": 5}, {"interaction_cst": "pairwise"}]
)
def test_crosses_need_leave_and_an_automatic_length(settings):
    model = Regressor(learning_rate=0.5, max_depth=3, **settings)
    assert not kinds(model.fit(*diagonal()))


def test_a_monotone_column_is_in_no_cross():
    model = Regressor(learning_rate=0.5, max_depth=3, monotonic_cst={"a": 1}).fit(*diagonal())
    assert not any("a" in sources for sources in model.derived_columns_["sources"])


def test_a_pair_of_categories_is_kept_where_it_helps():
    rng = np.random.default_rng(0)
    user, item = rng.integers(0, 30, (2, 6000))
    y = rng.normal(size=(30, 30))[user, item] + (user + item) / 20 + 0.5 * rng.normal(size=6000)
    X = pd.DataFrame({"user": pd.Categorical(user), "item": pd.Categorical(item)})
    model = Regressor(random_state=0).fit(X[:5000], y[:5000])
    assert "pair" in kinds(model) and model.score(X[5000:], y[5000:]) > 0.7


def test_the_parts_of_a_date_are_one_player():
    X, y = hourly(None, 400)
    X["other"] = np.random.default_rng(1).normal(size=400)
    model = Regressor(3, max_features=None, learning_rate=1.0).fit(X, y * X["noise"] + X["other"])
    nodes, row = model.nodes(), X.iloc[7]
    time = row["time"]
    parts = {"hour": time.hour, "weekday": time.day_of_week, "day": time.day, "month": time.month}
    cells = {
        f"{part}(time)": own for part, own in (parts | {"day_of_year": time.day_of_year}).items()
    }
    cells |= row.to_dict() | {"time": time.timestamp() / 86_400}

    def mean_below(root, at, known):
        if (feature := nodes["feature"][at]) is None:
            return nodes["value"][at]
        children = [root + nodes[side][at] for side in ("left", "right")]
        shares = nodes["weight"][children] / nodes["weight"][at]
        if ("time" if "time" in feature else feature) in known:
            shares = [1, 0] if cells[feature] < nodes["threshold"][at] else [0, 1]
        return np.dot(shares, [mean_below(root, child, known) for child in children])

    def worth(known):
        return sum(mean_below(root, root, known) for root in np.flatnonzero(nodes["node"] == 0))

    expected = dict.fromkeys(X, 0.0)
    for order in itertools.permutations(X):
        for place, column in enumerate(order):
            rise = worth(order[: place + 1]) - worth(order[:place])
            expected[column] += rise / math.factorial(3)
    assert_allclose(model.shap_values(X[7:8])[0], list(expected.values()), atol=1e-10)


def test_a_forest_reads_the_parts_of_dates_and_speaks_of_the_date():
    X, y = hourly("America/New_York")
    forest = sw.RandomForestRegressor(40, quantiles=True, random_state=0).fit(X[:2000], y[:2000])
    assert forest.score(X[2000:], y[2000:]) > 0.9
    assert "hour(time)" in set(forest.derived_columns_["name"]) & set(forest.nodes()["feature"])
    shuffled = forest.importance("permutation", X[:2000], y[:2000])
    assert list(shuffled["feature"]) == list(forest.importance()["feature"]) == ["time", "noise"]
    # The parts are shuffled together, so the error is that of an unrelated prediction.
    assert shuffled["importance"][0] == pytest.approx(2 * y.var(), rel=0.35)
    values = forest.shap_values(X[:5])
    assert_allclose(values.sum(axis=1) + forest.expected_value_, forest.predict(X[:5]), atol=1e-9)
    loaded = pickle.loads(pickle.dumps(forest))
    assert_allclose(loaded.predict_interval(X[:5]), forest.predict_interval(X[:5]))


def test_a_forest_reads_words_and_its_out_of_bag_error_stays_honest(tmp_path):
    (X, tone), (new, new_tone) = reviews(1500), reviews(6000)
    rng = np.random.default_rng(0)
    y, new_y = (one + rng.normal(size=len(one)) for one in (tone, new_tone))
    sw.RandomForestRegressor(60, random_state=0).fit(X, y).save(tmp_path / "model")
    forest = sw.load(tmp_path / "model")
    assert kinds(forest) == {"words"} and forest.score(new, new_y) > 0.2
    assert forest.oob_score_ == pytest.approx(forest.score(new, new_y), abs=0.05)
    shuffled = forest.importance("permutation", X, y)
    assert list(shuffled["feature"]) == list(forest.importance()["feature"]) == ["review", "x"]
    values = forest.shap_values(new[:5])
    assert_allclose(values.sum(axis=1) + forest.expected_value_, forest.predict(new[:5]))


def test_a_forest_ignores_words_with_no_signal_and_refuses_an_id():
    X, y = reviews(600)[0], np.random.default_rng(0).normal(size=600)
    forest = sw.RandomForestRegressor(30).fit(X, y)
    assert not kinds(forest) and forest.oob_score_ < 0.02 and len(forest.predict(X)) == 600
    with pytest.raises(ValueError, match="like an id"):
        forest.fit(X.assign(review=[f"C-{row}-A" for row in range(600)]), y)
