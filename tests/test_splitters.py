import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sapwood as sw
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
