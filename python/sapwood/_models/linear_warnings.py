"""What a linear fit warns of."""


class SeparationWarning(UserWarning):
    """No finite estimate exists, as when a term separates the classes.

    The coefficients that grow without limit are then arbitrary, and predictions may be extreme away
    from the training rows. A penalty cures both.

    Examples
    --------
    >>> import warnings
    >>> with warnings.catch_warnings(action="ignore", category=sw.SeparationWarning):
    ...     model = sw.LogisticRegression().fit([[0], [1], [2], [3]], [0, 0, 1, 1])
    >>> model.separated_
    True
    """


class ConvergenceWarning(UserWarning):
    """The optimiser stopped short of the optimum.

    Examples
    --------
    >>> import warnings
    >>> with warnings.catch_warnings(record=True, action="always") as caught:
    ...     model = sw.LogisticRegression(max_iter=1).fit(*sw.datasets.load_mnist_27())
    >>> caught[0].category is sw.ConvergenceWarning
    True
    """


class DispersionWarning(UserWarning):
    """The target varies clearly more than its family allows, so standard errors are too small.

    Examples
    --------
    >>> import warnings
    >>> model = sw.GeneralizedLinearRegression(family="poisson")
    >>> with warnings.catch_warnings(record=True, action="always") as caught:
    ...     model = model.fit([[0], [0], [0], [1], [1], [1]], [0, 2, 40, 1, 90, 3])
    >>> caught[0].category is sw.DispersionWarning
    True
    """
