import numpy as np
import pandas as pd
import pytest
import sapwood as sw
from numpy.testing import assert_allclose
from scipy import stats
from support import column, dataset, numeric_problem, reference

R = reference("generative")
LDA, QDA = sw.LinearDiscriminantAnalysis, sw.QuadraticDiscriminantAnalysis
KINDS = {"lda": LDA, "qda": QDA, "naive_bayes": sw.NaiveBayes}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("data", ["mnist_27", "mnist_127"])
def test_matches_r(kind, data):
    load, expected = getattr(sw.datasets, f"load_{data}"), R[data][kind]
    model, (X, y) = KINDS[kind]().fit(*load()), load("test")
    assert_allclose(
        model.predict_proba(X)[:20], expected["posterior_first_20_test_rows"], rtol=1e-8
    )
    assert model.score(X, y) == pytest.approx(expected["test_accuracy"])
    assert "prior" in model.summary()


@pytest.mark.parametrize("kind", [sw.NaiveBayes, QDA])
def test_prevalence_on_heights(kind):
    heights, rows = dataset("heights"), reference("splits")["heights_train"]
    train, test = heights.iloc[rows], heights.drop(index=rows)
    model = kind().fit(train[["height"]], train["sex"])
    refitted = kind(priors=[0.5, 0.5]).fit(train[["height"]], train["sex"])
    equal = model.with_priors({"Male": 0.5, "Female": 0.5})
    for fitted, case in [
        (model, "heights"),
        (equal, "heights_equal_priors"),
        (refitted, "heights_equal_priors"),
        (equal.with_priors(None), "heights"),
    ]:
        for name in ("sensitivity", "specificity"):
            assert getattr(sw.metrics, name)(
                test["sex"], fitted.predict(test), positive="Female"
            ) == pytest.approx(R[case][name])


@pytest.mark.parametrize(
    "priors",
    [[0.5, 0.5], [0.2, 0.2, 0.2], {0: 0.5, 1: 0.5}, {0: 0.5, 1: 0.3, 9: 0.2}, [1.5, -0.5, 0]],
)
def test_bad_priors(priors):
    with pytest.raises(ValueError, match="priors"):
        LDA(priors=priors).fit(*numeric_problem("lda"))


@pytest.mark.parametrize("shrinkage", [0, 0.3])
def test_densities_equal_scipys(shrinkage):
    X, y = numeric_problem("lda")
    own = [np.cov(X[y == k].T) for k in range(3)]
    pooled = sum(c * (np.sum(y == k) - 1) for k, c in enumerate(own)) / (len(y) - 3)

    def shrunk(covariances):
        return [
            (1 - shrinkage) * c + shrinkage * np.diag(X.var(axis=0, ddof=1)) for c in covariances
        ]

    lda, qda, bayes = (
        LDA(shrinkage=shrinkage).fit(X, y),
        QDA(shrinkage=shrinkage).fit(X, y),
        sw.NaiveBayes().fit(X, y),
    )
    assert_allclose(lda.covariance_, shrunk([pooled])[0])
    assert_allclose(qda.covariances_, shrunk(own))
    assert_allclose(bayes.variances_, [np.diag(c) for c in own])
    for model, covariances in [
        (lda, shrunk([pooled] * 3)),
        (qda, shrunk(own)),
        (bayes, [np.diag(np.diag(c)) for c in own]),
    ]:
        for k, covariance in enumerate(covariances):
            mean = X[y == k].mean(axis=0)
            assert_allclose(model.means_[k], mean)
            assert_allclose(
                model.log_density(X)[:, k], stats.multivariate_normal(mean, covariance).logpdf(X)
            )
            assert_allclose(
                model.mahalanobis(X)[:, k],
                np.sum((X - mean) @ np.linalg.inv(covariance) * (X - mean), axis=1),
            )


def test_discriminant_axes():
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    X, y = sw.datasets.load_olive(frame="pandas")
    ours, theirs = LDA().fit(X, y), LinearDiscriminantAnalysis().fit(X, y)
    scores = pd.DataFrame(ours.transform(X))
    within = scores - scores.groupby(y).transform("mean")
    assert_allclose(within.T @ within / (len(y) - 3), np.eye(2), atol=1e-9)
    assert_allclose(scores.mean(), 0, atol=1e-9)
    assert_allclose(abs(np.corrcoef(scores.T, theirs.transform(X).T).diagonal(2)), 1)
    assert_allclose(ours.explained_variance_ratio_, theirs.explained_variance_ratio_)


def test_the_pooled_divisor():
    assert LDA().fit(column([0, 2, 4, 6]), [0, 0, 1, 1]).predict_proba([[4]])[
        0, 1
    ] == pytest.approx(0.8808, abs=1e-4)


def test_a_singular_class_is_named():
    X, y = [[0, 0], [1, 1], [2, 2], [5, 0], [6, 2], [7, 1]], [*"AAABBB"]
    with pytest.raises(ValueError, match=r"class 'A' is singular.*shrinkage"):
        QDA().fit(X, y)
    assert QDA(shrinkage=0.1).fit(X, y).score(X, y) == 1


def test_a_column_that_is_the_label_is_named():
    y = [0, 0, 0, 1, 1, 1]
    with pytest.raises(ValueError, match="'u' is constant within every class"):
        LDA().fit({"u": y, "v": [1, 2, 3, 1, 2, 3]}, y)


@pytest.mark.parametrize("kind", [LDA, QDA])
def test_wide_data_need_shrinkage(kind):
    X, y = sw.datasets.load_tissue_gene_expression()
    with pytest.raises(ValueError, match="shrinkage"):
        kind().fit(X, y)
    assert sw.cross_validate(kind(shrinkage=0.3), X, y, cv=3, random_state=0).mean["accuracy"] > 0.9


@pytest.mark.parametrize(
    "model", [LDA(), QDA(), LDA(shrinkage=0.2), QDA(shrinkage=0.2), sw.NaiveBayes()], ids=repr
)
def test_constant_and_redundant_columns_change_nothing(model):
    X, y = numeric_problem("lda")
    expected, extras = model.fit(X, y).predict_proba(X), [np.full(len(X), 0.1)]
    if getattr(model, "shrinkage", None) == 0:
        extras.append(0.3 * X[:, 0] - X[:, 2] + 1000)
    padded = np.column_stack([*extras[::-1], X])
    assert_allclose(model.fit(padded, y).predict_proba(padded), expected, atol=1e-9)


def test_naive_bayes_with_a_class_of_one_row():
    X, y = column([0, 1, 2, 9]), [0, 0, 0, 1]
    model = sw.NaiveBayes().fit(X, y)
    assert model.predict(X).tolist() == y
    assert np.isfinite(model.predict_proba(column([5, 1e300]))).all()


def test_naive_bayes_smooths_levels_and_skips_gaps():
    model = sw.NaiveBayes().fit({"x": [*"aab"]}, [0, 0, 1])
    # P(a | 0) = 3/4 and P(a | 1) = 1/3.
    assert_allclose(
        model.predict_proba({"x": ["a", "c", None]}),
        [[9 / 11, 2 / 11], [2 / 3, 1 / 3], [2 / 3, 1 / 3]],
    )
    assert_allclose(model.level_probabilities_["x"]["0"], [3 / 4, 1 / 4])
    assert sw.NaiveBayes(laplace=0).fit({"x": [*"aab"]}, [0, 0, 1]).predict_proba(
        {"x": ["a"]}
    ).tolist() == [[1, 0]]

    X, y = numeric_problem("bayes", p=2)
    gappy = np.column_stack([X[:, 0], np.where(np.arange(len(X)) % 3, X[:, 1], np.nan)])
    model = sw.NaiveBayes().fit(gappy, y)
    assert_allclose(model.variances_[0], np.nanvar(gappy[y == 0], axis=0, ddof=1))
    assert_allclose(
        model.predict_proba(gappy)[::3], sw.NaiveBayes().fit(X[:, :1], y).predict_proba(X[::3, :1])
    )


@pytest.mark.parametrize("kind", [LDA, QDA])
def test_nearly_and_wholly_redundant_columns(kind):
    for seed in range(30):
        rng = np.random.default_rng(seed)
        start, length = 1.7e9 + rng.integers(0, 3e7, 60), rng.integers(1, 120, 60)
        y, plain = length + 20 * rng.normal(size=60) > 60, np.column_stack([start, length])
        model = kind().fit(plain, y)
        for X in (
            np.column_stack([start, start + length]),
            np.column_stack([start, start + length, length]),
        ):
            assert_allclose(kind().fit(X, y).log_density(X), model.log_density(plain), rtol=1e-6)


def test_a_class_with_no_more_rows_than_columns_is_always_singular():
    for seed in range(300):
        with pytest.raises(ValueError, match="class 0 is singular"):
            QDA().fit(np.random.default_rng(seed).normal(size=(30, 8)), [0] * 8 + [1] * 22)


@pytest.mark.parametrize("n_far", [3, 9])
def test_a_distant_class_costs_no_precision(n_far):
    x = [-1, 0, 1, 0, 1, 2, *(1e9 + np.resize([-1, 0, 1], n_far))]
    model = LDA().fit(column(x), [0, 0, 0, 1, 1, 1] + [2] * n_far)
    assert model.predict_proba([[0.4]])[0, 0] == pytest.approx(
        1 / (1 + np.exp(-0.1 / model.covariance_[0, 0]))
    )


@pytest.mark.parametrize(
    "model", [LDA(), QDA(), sw.NaiveBayes(), sw.KNeighborsClassifier(1, standardize=True)], ids=repr
)
def test_a_column_that_differs_only_by_rounding_is_constant(model):
    X = np.column_stack([[0, 1, 2, 9, 10, 11], [0.3] * 3 + [0.1 + 0.2] * 3])
    assert model.fit(X, [0, 0, 0, 1, 1, 1]).predict([[7, 0.3]]) == [1]
