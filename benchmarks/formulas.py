"""A formula with a spline, an interaction of factors and clustered errors, beside glum."""

from typing import Any

import numpy as np
import sapwood as sw
from harness import THREADS, Entry, Figures, Race, clock, load, scaled

TITLE = "Formulas"
FORMULA = "y ~ ns(x0, 4) + x1 + x2 + g50 + g20 * g10"
CAPTION = (
    f"`{FORMULA}` on `claims`, with errors clustered by its 1,000-level factor, from the frame to "
    "the table of coefficients. The peers are given the same knots. The standard error is x1's."
)


def _frame() -> tuple:
    X, y, *_ = load("claims")
    frame = X.assign(y=y)[: scaled(500_000)]
    return frame, frame["g1000"].cat.codes.to_numpy()


def _with_knots(frame: Any) -> str:
    knots = np.quantile(frame["x0"], [0.25, 0.5, 0.75]).tolist()
    return FORMULA.replace("ns(x0, 4)", f"cr(x0, knots={knots}, constraints='center')")


def measure_sapwood() -> Figures:
    frame, groups = _frame()
    model = sw.LinearRegression(formula=FORMULA, covariance="cluster", n_jobs=THREADS)
    figures, table = clock(lambda: model.fit(frame, groups=groups).coefficients_)
    return figures | {
        "rows": len(frame),
        "terms": len(table),
        "training_loss": sw.metrics.mse(frame["y"], model.predict(frame)),
        "standard_error": table["std_error"][table["term"] == "x1"][0],
    }


def measure_statsmodels() -> Figures:
    from statsmodels.formula.api import ols

    frame, groups = _frame()
    formula = _with_knots(frame)

    def work() -> tuple:
        result = ols(formula, frame).fit(cov_type="cluster", cov_kwds={"groups": groups})
        return result, result.bse

    figures, (result, errors) = clock(work)
    return figures | {
        "rows": len(frame),
        "terms": len(errors),
        "training_loss": result.ssr / len(frame),
        "standard_error": errors["x1"],
    }


def measure_glum() -> Figures:
    from glum import GeneralizedLinearRegressor

    frame, groups = _frame()
    model = GeneralizedLinearRegressor(formula=_with_knots(frame), alpha=0, drop_first=True)

    def work() -> Any:
        return model.fit(frame).std_errors(frame, frame["y"], clusters=groups)

    figures, errors = clock(work)
    return figures | {
        "rows": len(frame),
        "terms": len(errors),
        "training_loss": sw.metrics.mse(frame["y"], model.predict(frame)),
        "standard_error": errors[1 + model.feature_names_.index("x1")],
    }


def races() -> dict[str, Race]:
    return {
        "formula, claims": {
            "sapwood": Entry(measure_sapwood, ()),
            "glum": Entry(measure_glum, ()),
            "statsmodels": Entry(measure_statsmodels, ()),
        }
    }
