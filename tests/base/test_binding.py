"""The extension module itself, below the input layer that normally guards it."""

import numpy as np
import pytest
import sapwood as sw
from numpy.testing import assert_array_equal
from sapwood import _core
from support import numeric_problem

JOB = (1, None)


def unaligned(array):
    """The same values, as in a message that Dask has received."""
    moved = np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)
    assert not moved.flags.aligned
    return moved


def in_records(array):
    """The same values with a stride that is no multiple of their size."""
    records = np.zeros(array.shape, [("value", array.dtype), ("flag", "u1")])
    records["value"] = array
    return records["value"]


@pytest.mark.parametrize("move", [unaligned, in_records])
def test_unaligned_arrays_give_the_same_model(move):
    X, y = numeric_problem("linear")
    estimator = sw.DecisionTreeRegressor(cp=0).fit(X, y, X[:, 2])
    training = estimator._training(X, y, X[:, 2])[0]
    moved = training._replace(matrix=move(X), target=move(y), weights=move(X[:, 2]))
    model = _core.fit(*estimator._model.describe(), moved, JOB)
    for matrix in (move(X), move(X.astype(np.float32)), [move(column) for column in X.T]):
        assert_array_equal(model.predict(matrix, JOB)[:, 0], estimator.predict(X))


def test_the_error_of_a_cell_has_its_column_and_row():
    X, y = numeric_problem("linear")
    X[17, 2] = np.nan
    with pytest.raises(ValueError, match=r"'x2' has a missing .* row 17: .*\"impute\"") as caught:
        sw.LinearRegression().fit(X, y)
    assert (caught.value.column, caught.value.row) == ("x2", 17)
