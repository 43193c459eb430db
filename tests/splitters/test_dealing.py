"""A model's own folds are KFold's, and a seed picks the rows that it always has."""

import numpy as np
import pytest
import sapwood as sw
from numpy.testing import assert_array_equal
from support import numeric_problem


@pytest.mark.parametrize("seed", [0, 7, 2**40 + 3, 2**64 - 1])
def test_folds_follow_numpys_stream(seed):
    rng = np.random.default_rng(seed)
    expected = np.empty(50, int)
    names = rng.permutation(4)
    expected[np.argsort(rng.random(50))] = names[np.arange(50) % 4]
    for fold, (_, test) in enumerate(sw.KFold(4, random_state=seed).split(np.zeros((50, 1)))):
        assert_array_equal(test, np.flatnonzero(expected == fold))


@pytest.mark.parametrize("groups", [None, np.arange(200) // 7 * 3])
@pytest.mark.parametrize(
    ("kind", "name"),
    [(sw.DecisionTreeRegressor, "tree_regressor"), (sw.DecisionTreeClassifier, "tree")],
)
def test_a_number_of_folds_is_kfold(kind, name, groups):
    X, y = numeric_problem(name)
    found, expected = (
        kind(cv=cv, random_state=3).fit(X, y, groups=groups).cp_table_["cv_error"]
        for cv in (5, sw.KFold(5, random_state=3))
    )
    assert_array_equal(found, expected)
