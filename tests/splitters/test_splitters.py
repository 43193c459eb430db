import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sapwood as sw
from sapwood._splitters import row_pairs
from sklearn import model_selection
from support import numeric_problem

X = np.arange(200)[:, None]
LABELS = np.repeat(["a", "b", "c"], [150, 40, 10])
GROUPS = np.random.default_rng(0).integers(0, 30, 200)


@pytest.mark.parametrize("seed", range(3))
def test_a_split_is_stratified(seed):
    X_train, X_test, _, y_test = sw.train_test_split(X, LABELS, test_size=0.2, random_state=seed)
    assert np.unique(y_test, return_counts=True)[1].tolist() == [30, 8, 2]
    assert sorted([*X_train[:, 0], *X_test[:, 0]]) == list(range(200))
    quantities = sw.train_test_split(X, X[:, 0] ** 3 / 7, test_size=50, random_state=seed)[1]
    assert np.bincount(quantities[:, 0] // 20).tolist() == [5] * 10
    assert (
        np.ptp(
            np.bincount(sw.train_test_split(X, X[:, 0], stratify=False, random_state=seed)[3] // 20)
        )
        > 0
    )


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table, sw.Table, dict])
def test_a_split_keeps_the_type(make):
    table = make({"row": np.arange(200)})
    X_train, _, y_train, _ = sw.train_test_split(
        table, pd.Series(range(200), range(200, 0, -1)), random_state=0
    )
    assert type(X_train) is type(table) and np.asarray(X_train["row"]).tolist() == y_train.tolist()


@pytest.mark.parametrize(
    "splitter",
    [sw.KFold(5), sw.LeaveOneOut(), sw.BootstrapSplit(5), sw.TimeSeriesSplit()],
    ids=repr,
)
def test_groups_stay_whole(splitter):
    splits = list(splitter.split(X, LABELS, GROUPS))
    assert len(splits) == splitter.get_n_splits(X, LABELS, GROUPS)
    assert all(len(test) and not set(GROUPS[train]) & set(GROUPS[test]) for train, test in splits)


def test_groups_are_balanced():
    train, test, *_ = sw.train_test_split(GROUPS[:, None], LABELS, groups=GROUPS, random_state=0)
    assert not set(train[:, 0]) & set(test[:, 0]) and 40 <= len(test) <= 60
    assert all(
        30 <= len(test) <= 50 for _, test in sw.KFold(5, random_state=0).split(X, LABELS, GROUPS)
    )
    with pytest.raises(ValueError, match="3 group"):
        list(sw.KFold(5).split(X, groups=LABELS))


def test_k_fold():
    tests = [test for _, test in sw.KFold(n_repeats=2, random_state=0).split(X, LABELS)]
    assert all(
        np.unique(LABELS[test], return_counts=True)[1].tolist() == [15, 4, 1] for test in tests
    )
    assert sorted(np.concatenate(tests[:10])) == list(range(200)) and set(tests[0]) != set(
        tests[10]
    )


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (sw.KFold(7, shuffle=False, stratify=False), model_selection.KFold(7)),
        (sw.LeaveOneOut(), model_selection.LeaveOneOut()),
        (
            sw.TimeSeriesSplit(4, gap=3, max_train_size=50),
            model_selection.TimeSeriesSplit(4, gap=3, max_train_size=50),
        ),
    ],
)
def test_agrees_with_scikit_learn(ours, theirs):
    assert [[rows.tolist() for rows in split] for split in ours.split(X)] == [
        [rows.tolist() for rows in split] for split in theirs.split(X)
    ]


@pytest.mark.parametrize(
    "cv",
    [
        sw.KFold(4, random_state=0),
        sw.BootstrapSplit(4, random_state=0),
        model_selection.ShuffleSplit(4, random_state=0),
    ],
    ids=repr,
)
def test_splitters_work_in_both_libraries(cv):
    problem = sw.NaiveBayes(), *numeric_problem("bayes")
    assert (
        sw.cross_validate(*problem, cv=cv)["accuracy"].tolist()
        == model_selection.cross_val_score(*problem, cv=cv).tolist()
    )


def fold_of_each_row(splitter, y, groups=None):
    folds = np.empty(len(y), int)
    for fold, (_, test) in enumerate(splitter.split(y, y, groups)):
        folds[test] = fold
    return folds


_RNG = np.random.default_rng(1)
TARGETS = {
    "mostly zeros": np.where(_RNG.random(400) < 0.6, 0, _RNG.exponential(size=400)),
    "rounded": np.round(_RNG.normal(size=400) * 40),
    "distinct": _RNG.normal(size=400),
    "rare labels": np.array([f"c{label}" for label in _RNG.integers(0, 250, 400)]),
}


@pytest.mark.parametrize("y", TARGETS.values(), ids=TARGETS)
def test_the_seed_matters_for_every_row(y):
    folds = np.array([fold_of_each_row(sw.KFold(random_state=seed), y) for seed in range(40)])
    assert (folds[1:] == folds[:-1]).mean() == pytest.approx(0.1, abs=0.02)
    together = (folds[:, :, None] == folds[:, None, :]).mean(axis=0) - np.eye(400)
    assert together.max() < 0.5
    held_out = [sw.train_test_split(np.arange(400), y, random_state=s)[1] for s in range(100)]
    counts = np.bincount(np.concatenate(held_out), minlength=400)
    assert counts.min() > 5 and counts.max() < 45


def test_a_target_with_many_ties_is_still_stratified():
    y = TARGETS["mostly zeros"]
    folds = fold_of_each_row(sw.KFold(random_state=0), y)
    assert np.ptp(np.bincount(folds[y == 0])) <= 1
    assert np.ptp(np.bincount(folds[y >= np.sort(y)[-40]])) <= 1


def test_the_seed_matters_for_large_groups():
    groups = np.repeat(np.arange(20), np.arange(10, 30))
    y = np.zeros(len(groups))
    folds = np.array([fold_of_each_row(sw.KFold(5, random_state=s), y, groups) for s in range(30)])
    assert (folds[:, -1] == folds[:, -30]).any()
    assert all(np.ptp(np.bincount(own)) <= 29 for own in folds)
    tested = [sw.train_test_split(groups, y, groups=groups, random_state=s)[1] for s in range(60)]
    assert set(np.concatenate(tested)) == set(range(20))


def test_a_group_too_large_for_the_test_set_is_trained_on():
    groups = np.append(np.zeros(120, int), np.arange(1, 81))
    for seed in range(10):
        test = sw.train_test_split(groups, groups * 0, groups=groups, random_state=seed)[1]
        assert 0 not in test and 45 <= len(test) <= 55


def test_many_groups_are_balanced_and_stratified():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(20_000), rng.geometric(0.3, 20_000))
    y = (rng.random(20_000) < 0.005)[groups]
    folds = fold_of_each_row(sw.KFold(5, random_state=0), y, groups)
    assert len(set(zip(groups, folds, strict=True))) == 20_000
    assert np.bincount(folds) == pytest.approx(len(y) / 5, rel=0.01)
    assert np.bincount(folds[y]) == pytest.approx(y.sum() / 5, rel=0.2)


def test_unshuffled_folds_are_blocks_unless_stratified():
    assert fold_of_each_row(sw.KFold(5, shuffle=False), LABELS).tolist() == sorted([*range(5)] * 40)
    stratified = fold_of_each_row(sw.KFold(5, shuffle=False, stratify=True), LABELS)
    assert stratified[-10:].tolist() == [0, 0, 1, 1, 2, 2, 3, 3, 4, 4]
    groups = np.repeat([*"zyxwvu"], [1, 1, 1, 95, 1, 101])
    blocks = fold_of_each_row(sw.KFold(5, shuffle=False), LABELS, groups)
    assert (np.diff(blocks) >= 0).all() and set(blocks) == set(range(5))


MONTHS = pd.date_range("2019-08-01", periods=12, freq="MS")
NAMES = MONTHS.strftime("%B")
TIMES = {
    "dates": MONTHS,
    "zoned": MONTHS.tz_localize("Asia/Tokyo"),
    "years": np.arange(2000, 2012),
    "iso text": MONTHS.strftime("%Y-%m-%d"),
    "numbered text": [f"week {week}" for week in range(1, 13)],
    "ordered": pd.Categorical(NAMES, NAMES, ordered=True),
}


@pytest.mark.parametrize("times", TIMES.values(), ids=TIMES)
def test_time_is_ordered_by_value(times):
    month = np.tile(np.arange(12)[::-1], 3)
    groups = pd.Series(times).iloc[month]
    for train, test in sw.TimeSeriesSplit(3).split(month, groups=groups):
        assert month[train].max() + 1 == month[test].min()
    assert set(sw.train_test_split(month, month, shuffle=False, groups=groups)[1]) == {9, 10, 11}


@pytest.mark.parametrize("times", [MONTHS.strftime("%m/%d/%Y"), np.tile(NAMES[:6], 2)])
def test_text_of_unknown_order_is_not_taken_for_time(times):
    with pytest.raises(ValueError, match="order in time cannot be told"):
        list(sw.TimeSeriesSplit(2).split(X[:12], groups=list(times)))


def test_a_table_that_holds_its_target_is_split_alone():
    train, test = sw.train_test_split({"x": X[:, 0], "y": LABELS}, test_size=0.2, stratify=LABELS)
    assert len(train["x"]) == 160
    assert np.unique(test["y"], return_counts=True)[1].tolist() == [30, 8, 2]


def test_a_chronological_holdout():
    assert sw.train_test_split(X, LABELS, shuffle=False)[1][:, 0].tolist() == [*range(150, 200)]
    test = sw.train_test_split(X, LABELS, test_size=20, shuffle=False, stratify=True)[1][:, 0]
    assert test.tolist() == [*range(135, 150), *range(186, 190), 199]


def test_reordered_labels_are_refused():
    frame = pd.DataFrame({"x": X[:, 0], "y": LABELS, "group": GROUPS})
    turned = frame[::-1]
    for call in (
        lambda: sw.train_test_split(frame, turned["y"]),
        lambda: sw.train_test_split(frame, frame["y"], stratify=turned["group"]),
        lambda: sw.KFold().split(frame, frame["y"], turned["group"]),
        lambda: sw.TimeSeriesSplit().split(frame, groups=turned["x"]),
    ):
        with pytest.raises(ValueError, match="different orders"):
            call()


def test_a_number_of_folds_ignores_rows_of_no_weight():
    weights = np.arange(200.0) % 3
    rows = np.flatnonzero(weights)
    weighted = row_pairs(4, X, LABELS, GROUPS, random_state=0, weights=weights)
    dropped = row_pairs(4, X[rows], LABELS[rows], GROUPS[rows], random_state=0)
    assert [test.tolist() for _, test in weighted] == [rows[test].tolist() for _, test in dropped]
    assert len(list(row_pairs(5, X, groups=LABELS, may_use_fewer=True))) == 3


def test_a_scikit_learn_splitter_that_ignores_groups_keeps_them_whole():
    for train, test in row_pairs(model_selection.KFold(4), X, LABELS, GROUPS):
        assert len(train) + len(test) == 200 and not set(GROUPS[train]) & set(GROUPS[test])


@pytest.mark.parametrize(
    ("cv", "message"),
    [
        ([([0], [200])], "test rows of fold 1 of cv include row 200"),
        ([([0], [1]), ([], [1])], "training rows of fold 2 of cv are empty"),
        ([([0.5], [1])], "must be row numbers"),
        ([0, 1, 0], "not a pair"),
        ([], "no folds"),
        ("five", "cv must be"),
    ],
)
def test_bad_folds_are_named(cv, message):
    with pytest.raises(ValueError, match=message):
        list(row_pairs(cv, X))
