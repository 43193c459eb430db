"""What a boosted model says of itself."""

from typing import Any

from .. import _core
from .._reports.report import Report, count, listing
from .._reports.table import format_cell
from .boosting_rules import LOSS_NAMES
from .ensemble import derived_columns


def summary(model: _core.Model, heading: str, is_validated: bool) -> Report:
    facts, params = _core.boosting_facts(model), model.describe()[1]
    loss = LOSS_NAMES[params["loss"]]
    if params["loss"] == "quantile":
        loss += f" at the {params['quantile']:g} quantile"
    if params["loss"] == "tweedie":
        loss += f" with power {params['power']:g}"
    parts = [_describe_settings(facts, params, loss), _describe_search(facts, loss, is_validated)]
    if names := list(derived_columns(model)["name"]):
        parts.append(f"With {count(len(names), 'derived column')}: {listing(names)}")
    return Report.of(heading, *parts)


def _describe_settings(facts: dict[str, Any], params: dict[str, Any], loss: str) -> str:
    chosen = facts["chosen"]
    rate = (chosen or params)["learning_rate"]
    lines = [f"Loss: {loss}", f"Learning rate: {0.05 if rate == 'auto' else rate:.3g}"]
    if chosen and (params["max_depth"], params["max_features"]) == ("auto", "auto"):
        lines.append(
            f"Trees: a depth of up to {chosen['max_depth']}, leaves of at least "
            f"{count(chosen['min_samples_leaf'], 'row')}, "
            f"{count(chosen['max_features'], 'column')} tried at each split"
        )
    lines.append(f"Leaves in a tree, on average: {facts['leaf_counts'].mean():,.1f}")
    roles = {"Offset": params["offset"], "Exposure": params["exposure"]}
    lines += [f"{role}: column {column!r}" for role, column in roles.items() if column is not None]
    constraints = {"monotone": params["monotonic_cst"], "interactions": params["interaction_cst"]}
    if kinds := [kind for kind, given in constraints.items() if given]:
        lines.append(f"Constraints: {', '.join(kinds)}")
    return "\n".join(lines)


def _describe_search(facts: dict[str, Any], loss: str, is_validated: bool) -> str:
    curve, n_rounds = facts["cv_error_curve"], facts["n_rounds"]
    if not len(curve):
        return "No cross-validated loss: that needs n_estimators='auto'."
    lines = [
        f"{'Validation' if is_validated else 'Cross-validated'} {loss}: "
        f"{format_cell(curve[n_rounds - 1])}, from {format_cell(curve[0])} after one round",
        f"The model blends a fit to all rows with those to {count(facts['n_runs'] - 1, 'fold')}."
        if facts["n_runs"] > 1
        else "The model is fitted on all rows.",
    ]
    if n_rounds == len(curve) > 1:
        lines.append("The loss was still falling when the search ended.")
    return "\n".join(lines)
