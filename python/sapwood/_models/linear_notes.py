"""The sentences under a linear model's table of coefficients. Each reads the model's report."""

from typing import Any

import numpy as np

from .._reports.report import count, listing
from .._reports.table import format_cell
from .wald import Estimates

_COVARIANCES = {
    "classical": "Standard errors are classical.",
    "HC1": "Standard errors come from a sandwich, and are robust to unequal variances (HC1).",
    "HC3": "Standard errors come from a sandwich, and are robust to unequal variances (HC3).",
    "cluster": "Standard errors are clustered by group; tests have {df:.0f} degrees of freedom.",
}


def sizes(report: dict[str, Any]) -> str:
    """The rows, with their total weight."""
    weight = report["total_weight"]
    rows = count(report["n_rows"], "row")
    return rows if weight is None else f"{rows} of total weight {format_cell(weight)}"


def deviances(report: dict[str, Any], fit: dict[str, float], n_equations: int = 1) -> list[str]:
    """With their degrees of freedom, where every coefficient counts as one."""
    lines = [
        f"Null deviance: {fit['null_deviance']:.2f}",
        f"Residual deviance: {fit['deviance']:.2f}",
    ]
    if report["solution"] == "unique":
        null_df = n_equations * (report["n_rows"] - report["has_intercept"])
        lines[0] += f" on {null_df} degrees of freedom"
        lines[1] += f" on {fit['residual_df']} degrees of freedom"
    if not np.isnan(fit["aic"]):
        lines.append(f"AIC: {fit['aic']:.2f}; BIC: {fit['bic']:.2f}")
    return lines


def inference(report: dict[str, Any]) -> list[str]:
    """Which standard errors there are, or why there are none."""
    if report["solution"] == "penalised":
        return _penalties(report)
    if report["solution"] != "unique":
        cause = "more terms than rows" if report["solution"] == "least_norm" else "so many terms"
        return [
            f"With {cause}, this is the solution of least norm in standard units. "
            "It has no standard errors or tests."
        ]
    if report["is_imputed"]:
        return [
            "Missing values were filled, so the coefficients have no standard errors or tests. "
            'For those, fit the complete rows: missing="drop".'
        ]
    if report["test_df"] is not None:
        notes = [_COVARIANCES[report["covariance"]].format(df=report["test_df"])]
        if report["has_groups"] and report["covariance"] != "cluster":
            notes.append('They take no account of the groups: covariance="cluster" does.')
        return notes
    if report["n_rows"] <= len(report["terms"]) - len(report["aliased"]):
        return ["A fit with as many terms as rows has no standard errors or tests."]
    if report["covariance"] == "cluster" and report["is_settled"]:
        return ["Clustered standard errors need at least 2 groups."]
    return []


def _penalties(report: dict[str, Any]) -> list[str]:
    given = [f"{name}={report[name]:g}" for name in ("l1", "l2") if report[name] > 0]
    is_standard = report["standardize"] is True or (report["standardize"] and report["path"])
    given += ["per standard deviation"] * bool(is_standard)
    notes = [f"A penalised fit ({', '.join(given) or 'l1=0'}) has no standard errors or tests."]
    if report["path"] and report["path"][0]["cv_error"] is not None:
        rule = "the largest within one standard error of" * (report["l1_rule"] == "one_se")
        notes.append(
            f"Cross-validation chose the penalty: {rule or 'the one with'} the least error."
        )
    return notes


def weak_errors(report: dict[str, Any], estimates: Estimates, labels: list[str]) -> list[str]:
    """Which robust errors rest on too little for R's tests."""
    if report["test_df"] is None or report["is_imputed"] or report["covariance"] == "classical":
        return []
    units = "groups" if report["covariance"] == "cluster" else "rows"

    def named(chosen: Any) -> str:
        return listing(list(dict.fromkeys(labels[at] for at in np.flatnonzero(chosen))), 5)

    notes = []
    if (is_weak := (estimates.df < report["test_df"]) | (estimates.stretch > 1)).any():
        notes.append(
            f"Few {units} decide {named(is_weak)}. Such a term's test and limits have the degrees "
            "of freedom in df, and allow for a standard error that runs small."
        )
    if (is_withheld := np.isnan(estimates.stretch) & ~np.isnan(estimates.values)).any():
        cause = f"too few {units} decide the estimate" + ", or it is infinite" * (
            not report["is_settled"]
        )
        notes.append(f"There is no standard error for {named(is_withheld)}: {cause}.")
    return notes
