"""The descriptions of parameters that many public names share, each written once.

A docstring names such parameters on a line of their own, with no type and no description. Those of
one family of models are described in the docstring of its base class, and all others here.
"""

import inspect
import re
import textwrap
from typing import Any, TypeVar

Public = TypeVar("Public")

#: Each parameter's type and description.
SHARED = {
    "X": (
        "table",
        "An array, nested lists, records, or a pandas, polars or pyarrow table. A fitted model "
        "finds a frame's columns by name.",
    ),
    "y": ("vector", "The target of each row: numbers for regression, or class labels."),
    "sample_weight": (
        "vector, optional",
        "The weight of each row. A zero weight equals dropping the row.",
    ),
    "groups": (
        "vector, optional",
        "The group of each row. Rows of one group stay on the same side of every split.",
    ),
    "y_true": ("vector", "The observed values or labels."),
    "y_pred": ("vector", "The predicted values or labels."),
    "positive": (
        "label, optional",
        "The positive class. It is 1 or True if the labels are {0, 1}, {-1, 1} or booleans, and "
        "must be given otherwise.",
    ),
    "average": (
        '{"macro", "weighted", "micro"}, optional',
        "Covers all classes, in place of `positive`: by their plain mean, by their mean weighted "
        "by prevalence, or by pooling their counts.",
    ),
    "labels": (
        "list, optional",
        "The classes, in the order of any columns. By default, those that occur, sorted.",
    ),
    "cv": (
        "int, splitter or row pairs, default 10",
        "A number of shuffled, stratified folds, a splitter of sapwood's or scikit-learn's, or "
        "pairs of training rows and test rows.",
    ),
    "n_jobs": (
        "int or None, default -1",
        "The number of threads. -1 is all that the process may use, and None is one. It never "
        "changes a result.",
    ),
    "progress": (
        '"auto" or bool, default "auto"',
        'Whether to show a progress bar. With "auto", one appears after two seconds on a terminal '
        "or in a notebook.",
    ),
    "categorical_features": (
        "list or boolean mask, optional",
        "Further columns to take as categories, by name or position. Text and categorical columns "
        "are categories already.",
    ),
    "missing": (
        '{"error", "impute", "drop"}, default "error"',
        'With "impute", a missing number gets the training median and, where training had missing '
        "values, an indicator; a missing level is a level; and an unseen level gets the average "
        'effect. "drop" fits and scores only the rows that have their target, their weight and '
        "every column that is used; `n_dropped_` counts the others, and `predict` refuses them.",
    ),
    "formula": (
        "str, optional",
        'R\'s formula, such as "log(wage) ~ education + poly(age, 2)". Only the columns that it '
        "names are read. With a left side, leave `y` out; predictions are then on that side's "
        "scale. Only linear models take interactions. By default, every column is used as it is.",
    ),
    "fit_intercept": (
        "bool, default True",
        "Whether there is an intercept. It is never penalised.",
    ),
    "l1": (
        'float, "cv" or "path", default 0',
        "The lasso penalty: this times the coefficients' absolute values is added to half the "
        'deviance. It is glmnet\'s `lambda` times the total weight. "cv" chooses it along a path '
        'of about 100 values, as `cv.glmnet` does; "path" only fits that path, and keeps its last '
        "value. A penalised fit has no standard errors.",
    ),
    "l2": (
        'float, "cv" or "path", default 0',
        "The ridge penalty: half this times the squared coefficients is added to half the "
        'deviance. "cv" and "path" are as for `l1`, along glmnet\'s path for `alpha = 0`.',
    ),
    "l1_ratio": (
        "float, optional",
        "The lasso's share of the penalty along a path: glmnet's `alpha`. With `l1=\"cv\"`, 0.5 "
        "gives a cross-validated elastic net.",
    ),
    "penalty_factor": (
        "mapping or sequence, optional",
        "What each term's penalties are multiplied by, by name or in order; 0 leaves a term free. "
        "As in glmnet, the factors are rescaled to a mean of 1.",
    ),
    "standardize": (
        'bool or "auto", default "auto"',
        'Whether penalties apply to coefficients per standard deviation of their terms. "auto" is '
        "True along a path, as in glmnet, and False for a penalty that is given. Coefficients are "
        "reported in the columns' own units either way.",
    ),
    "covariance": (
        '{"auto", "classical", "HC1", "HC3", "cluster"}, default "auto"',
        'How standard errors are estimated. "HC1" and "HC3" allow for unequal variances, and '
        '"cluster" for dependence within the `groups` given to `fit`, as in R\'s sandwich package. '
        '"auto" is "cluster" if there are groups; "HC1" under class weights, or logistic or '
        'binomial weights that are not whole; and otherwise "classical".',
    ),
    "l1_rule": (
        '{"one_se", "min"}, default "one_se"',
        'Which penalty `"cv"` takes: the largest whose error is within one standard error of '
        "the least, or the one with the least error.",
    ),
    "max_iter": ("int, default 1000", "The most steps of the optimiser, where `l1` is 0."),
    "tol": (
        "float, optional",
        "Where `l1` is 0, the optimiser stops when a step would change the linear predictor by "
        "less than this, in root mean square, and takes that step. By default 1e-9; on large data "
        "1e-6, or 1e-4 if every term has many rows.",
    ),
    "class_weight": (
        'mapping or "balanced", optional',
        'The weight of each label, which multiplies those of its rows. "balanced" gives every '
        "class the same total.",
    ),
    "random_state": (
        "int, optional",
        "The seed. The same data and seed give the same result on any number of threads.",
    ),
    "client": (
        "distributed.Client, optional",
        "A Dask cluster to work on, with the same results as without it.",
    ),
    "scoring": (
        "str, function, scorer or list, optional",
        'A metric\'s name ("f1", "f1_macro"), a function of `(y_true, y_pred)`, a scikit-learn '
        "scorer, or a list whose first decides. The default is accuracy or RMSE, or for models "
        "that minimise a deviance, the absolute error or a pinball loss, that loss. A function's "
        "direction is that in which the truth beats the truth shuffled, unless it has a "
        "`greater_is_better` attribute.",
    ),
    "ax": ("matplotlib.axes.Axes, optional", "The axes to draw on. By default, a new figure's."),
}

#: A line of names that has no description indented below it.
_BARE_NAMES = re.compile(r"^( *)(\w+(?:, \w+)*)$(?!\n\1 +\S)", re.MULTILINE)
#: A parameter's name and type, and the description below them.
_ENTRY = re.compile(r"^(\w+) : .*(?:\n +\S.*)+", re.MULTILINE)


def _entry(name: str, inherited: dict[str, str]) -> str:
    if name in inherited:
        return inherited[name]
    kind, description = SHARED[name]
    return f"{name} : {kind}\n{textwrap.indent(textwrap.fill(description, 80), '    ')}"


def _complete(documented: Any, inherited: dict[str, str]) -> None:
    def described(line: re.Match[str]) -> str:
        names = line[2].split(", ")
        if not all(name in inherited or name in SHARED for name in names):
            return line[0]
        return textwrap.indent("\n".join(_entry(name, inherited) for name in names), line[1])

    # Python's -OO drops docstrings.
    if documented.__doc__ and "Parameters\n" in documented.__doc__:
        documented.__doc__ = _BARE_NAMES.sub(described, documented.__doc__)


def describe_shared_parameters(public: Public) -> Public:
    """Completes the docstring of a function, or those of a class and its methods."""
    own = [base for base in getattr(public, "__mro__", ()) if base.__module__.startswith("sapwood")]
    inherited = {
        entry[1]: entry[0]
        for base in reversed(own[1:])
        for entry in _ENTRY.finditer(inspect.cleandoc(base.__doc__ or ""))
    }
    _complete(public, inherited)
    for base in own:
        for member in vars(base).values():
            if callable(member):
                _complete(member, {})
    return public
