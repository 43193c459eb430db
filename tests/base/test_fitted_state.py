"""A call sees one fitted model, and a fold's context reaches the models inside any wrapper."""

import copy
import inspect
import pickle
import threading
import types

import numpy as np
import pandas as pd
import pytest
import sapwood as sw
from sapwood._base.estimator import Estimator
from sapwood._base.fold import FoldContext, in_fold
from sapwood._base.internals import find_internals, internals
from sapwood._input import CellError, WholeTable
from sklearn import base, ensemble, frozen, model_selection, pipeline, preprocessing
from support import MODELS, mixed_problem


def calls_of(model, X, y, folder):
    """A call for each public property and each method that uses a fitted model."""
    arguments = {
        "X": X,
        "y": y,
        "column": "size",
        "path": folder / "model",
        "quantiles": [0.5],
        "priors": None,
        "threshold": 0.3,
        "cp": 0.1,
    }
    for name, member in inspect.getmembers(type(model)):
        if name.startswith(("_", "fit", "set_", "get_params", "get_metadata")):
            continue
        if isinstance(member, property):
            yield name, member.fget
        elif inspect.isfunction(member):
            takes = inspect.signature(member).parameters
            given = {key: value for key, value in arguments.items() if key in takes}
            first = ["size"] if name == "contrast" else []
            yield name, lambda model, f=member, a=first, k=given: f(model, *a, **k)


@pytest.mark.parametrize("name", MODELS)
def test_a_call_reads_the_fitted_state_once(name, monkeypatch, tmp_path):
    X, y = mixed_problem(name, n=60)
    model, reads = MODELS[name]().fit(X, y), []

    def counted(function):
        def run(self):
            if self is model:
                reads.append(function)
            return function(self)

        return run

    monkeypatch.setattr(Estimator, "_fitted", property(counted(Estimator._fitted.fget)))
    monkeypatch.setattr(Estimator, "_snapshot", counted(Estimator._snapshot))
    counts = {}
    for method, call in calls_of(model, X, y, tmp_path):
        reads.clear()
        try:
            call(model)
        except (ValueError, AttributeError):
            continue  # It needs other parameters, as a forest's quantiles do.
        counts[method] = len(reads)
    assert counts["predict"] == counts["summary"] == 1
    assert {method: n for method, n in counts.items() if n > 1} == {}


def test_a_refit_in_the_middle_of_predict_does_not_mix_two_models():
    X = pd.DataFrame({"colour": ["blue", "red"] * 20})
    model = sw.DecisionTreeClassifier().fit(X, X["colour"].to_numpy())

    class RefitsWhenRead(dict):
        def __getitem__(self, key):
            other = pd.DataFrame({"colour": ["red", "white"] * 20})
            model.fit(other, other["colour"].to_numpy())
            return super().__getitem__(key)

    assert model.predict(RefitsWhenRead(colour=["blue", "red"])).tolist() == ["blue", "red"]


def test_internals_are_found_through_searches():
    X, y = mixed_problem("linear")
    for kind in (sw.GridSearch, model_selection.GridSearchCV):
        search = kind(sw.LinearRegression(), {"l2": [0, 1]}, cv=2).fit(X, y)
        assert internals(search)._schema.names == list(X)
    assert find_internals(preprocessing.StandardScaler()) is None
    with pytest.raises(TypeError, match="not StandardScaler"):
        internals(preprocessing.StandardScaler())


def test_a_fold_context_survives_foreign_clones_but_not_pickles():
    X, y = pd.DataFrame({"colour": ["blue", "red"] * 10 + ["rare"]}), np.arange(21.0)
    voter = ensemble.VotingRegressor([("linear", sw.LinearRegression())])
    original = pipeline.make_pipeline(preprocessing.FunctionTransformer(), voter)
    model = base.clone(in_fold(original, FoldContext(table=WholeTable(X)))).fit(X[:20], y[:20])
    inner = model[-1].estimators_[0]
    assert inner.schema_["levels"][0] == ["blue", "rare", "red"]
    assert voter.estimators[0][1]._fold == FoldContext()
    assert pickle.loads(pickle.dumps(inner))._fold == FoldContext()


def test_a_cell_error_can_be_renumbered_and_pickled():
    with pytest.raises(CellError, match="column 'x0' has an infinite value in row 1") as caught:
        sw.LinearRegression(categorical_features=[0]).fit([[1], [np.inf]], [1, 2])
    moved = pickle.loads(pickle.dumps(caught.value.with_row(7)))
    assert (moved.column, moved.row) == ("x0", 7)
    assert "in row 7" in str(moved)


def test_copies_keep_their_wrappers_and_connections_and_pickles_drop_connections():
    X, y = mixed_problem("linear")
    model = sw.LinearRegression().fit(X, y)
    copied = copy.deepcopy(frozen.FrozenEstimator(model))
    assert isinstance(copied, frozen.FrozenEstimator)
    assert copied.estimator._fitted is model._fitted
    client = types.SimpleNamespace(scheduler_info=threading.Lock())
    search = sw.GridSearch(model, {"l2": [0]}, client=client)
    assert copy.deepcopy(search).client is copy.copy(search).client is client
    assert pickle.loads(pickle.dumps(search)).client is None
    assert b"_fitted.Fitted" not in (pickled := pickle.dumps(model, 0)).replace(b"\n", b".")
    assert pickle.loads(pickled).coef_.tolist() == model.coef_.tolist()
