"""Writes a fitted model as ONNX. The package `onnx` is imported only when that is asked for."""

from typing import Any

from .._base.internals import internals

_KINDS = ("Boosting", "Forest", "DecisionTree", "Linear", "Logistic", "Glm")
_OTHERWISE = "or serve its saved file with the sapwood crate"


def to_onnx(model: Any) -> Any:
    """The model as an ONNX graph that predicts from raw columns, in float64.

    It needs the extra: `pip install "sapwood[onnx]"`. Categories, missing values, fills, offsets,
    calibration and any threshold are in the graph.

    Parameters
    ----------
    model : estimator
        Fitted boosting, a forest, a tree, or a linear, logistic or generalised linear regression
        with no formula. It may be calibrated, or be the best of a search.

    Returns
    -------
    onnx.ModelProto
        It has an input of shape (rows,) for each column, under that column's name. Text categories
        are strings, with "" for a missing value. All else is float64, with NaN for a missing value
        and dates as days since 1970. The outputs are `prediction`, and for a classifier
        `probabilities` in the order of `classes_`.

    Raises
    ------
    ValueError
        If the model cannot be exported. The message says what to do instead.

    Examples
    --------
    >>> X, y = sw.datasets.load_heights()
    >>> exported = sw.to_onnx(sw.LogisticRegression().fit(X, y))
    >>> [one.name for one in (*exported.graph.input, *exported.graph.output)]
    ['height', 'prediction', 'probabilities']
    >>> import onnx
    >>> onnx.save(exported, "heights.onnx")
    """
    inside = internals(model)
    kind, params = inside._model.describe()
    if kind not in _KINDS:
        name = type(getattr(inside, "estimator_", inside)).__name__
        raise ValueError(
            f"a {name} cannot be exported: fit boosting, a forest, a tree or a linear model, "
            f"{_OTHERWISE}"
        )
    if params.get("formula") is not None or inside._fitted.transformation is not None:
        raise ValueError(
            "a model with a formula cannot be exported: compute its terms as columns and fit on "
            f"those with no formula, {_OTHERWISE}"
        )
    from .model import build

    return build(inside, params)
